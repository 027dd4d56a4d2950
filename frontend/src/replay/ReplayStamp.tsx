import type { Replay } from "../api/types";
import { Moment } from "../ui/Moment";

const NAMED = 2;

export function ReplayStamp({ replay: { at, user } }: { replay: Replay }) {
  return (
    <>
      <Moment at={at} short />
      {user && ` by ${user}`}
    </>
  );
}

/** What has happened on the path since, as a sentence. Empty while the replay is current. */
export function sinceReplay({ edited, loaded }: Replay): string {
  const clauses = Object.entries({ edited, loaded })
    .filter(([, titles]) => titles.length > 0)
    .map(([done, titles]) => {
      const shown =
        titles.length > NAMED + 1 ? [...titles.slice(0, NAMED), `${titles.length - NAMED} more`] : titles;
      return `${new Intl.ListFormat("en-GB").format(shown)} ${titles.length === 1 ? "was" : "were"} ${done}`;
    });
  return clauses.length > 0 ? `Since the replay, ${clauses.join(", and ")}.` : "";
}
