import { useMutation } from "@tanstack/react-query";
import { useMay } from "../api/queries";
import type { Health } from "../api/types";
import { Moment } from "../ui/Moment";
import { ShortList } from "../ui/ShortList";
import { Status } from "../ui/Status";
import { count } from "../ui/words";
import { actOn, type Feed, type FeedAction } from "./queries";

const STATES: Record<Feed["status"], [Health, string]> = {
  stopped: ["failed", "stopped"],
  held: ["warn", "held"],
  failing: ["warn", "failing"],
  new: ["unknown", "not pulled yet"],
  ok: ["ok", "ok"],
};
const SOURCES_NAMED = 3;

export function FeedList({ feeds, problem }: { feeds: Feed[]; problem: string }) {
  const urgency = (feed: Feed) => Object.keys(STATES).indexOf(feed.status);
  return (
    <section className="feeds" aria-label="Feeds">
      <h2 className="eyebrow">Feeds {feeds.length > 0 && <span className="amount">{feeds.length}</span>}</h2>
      {problem && (
        <p className="banner failed" role="alert">
          {problem}
        </p>
      )}
      {feeds.length > 0 ? (
        <ul className="card">
          {feeds
            .toSorted((one, other) => urgency(one) - urgency(other))
            .map((feed) => (
              <FeedRow key={feed.name} feed={feed.error === problem ? { ...feed, error: "" } : feed} />
            ))}
        </ul>
      ) : (
        !problem && (
          <p className="muted">
            Nothing is pulled on a schedule yet. List a git remote, a warehouse or a BI tool under{" "}
            <code>feeds:</code> in <code>walkback.yaml</code>.
          </p>
        )
      )}
    </section>
  );
}

function FeedRow({ feed }: { feed: Feed }) {
  const mayEdit = useMay("edit");
  const { mutate, error, isPending } = useMutation({
    mutationFn: (action: FeedAction) => actOn(feed, action),
  });
  const [status, word] = STATES[feed.status];
  const activity = feed.running ? "Pulling…" : feed.due ? "Due now" : "";
  const others = feed.sources.length - SOURCES_NAMED;
  return (
    <li aria-label={feed.name}>
      <header>
        <strong>{feed.name}</strong>
        <Status status={status}>{word}</Status>
        {activity ? (
          <span className="muted" role="status">
            {activity}
          </span>
        ) : (
          mayEdit &&
          feed.kind && (
            <button type="button" className="button" disabled={isPending} onClick={() => mutate("pull")}>
              Pull now
            </button>
          )
        )}
      </header>
      <p className="muted">
        {feed.kind && `${feed.kind}, every ${length(feed.every_seconds).replace(/^1 /, "")}. `}
        {feed.succeeded_at ? (
          <>
            Last success {(feed.age_seconds ?? 0) < 60 ? "just now" : `${length(feed.age_seconds ?? 0)} ago`}{" "}
            (
            <Moment at={feed.succeeded_at} short />
            ).
          </>
        ) : (
          "No success yet."
        )}
        {feed.sources.length > 0 &&
          ` Gives ${feed.sources.slice(0, SOURCES_NAMED).join(", ")}${others > 0 ? ` and ${others} more` : ""}.`}
      </p>
      {feed.error && <p className="banner failed">{feed.error}</p>}
      {feed.status === "stopped" && feed.due && !feed.running && !feed.error && (
        <p className="banner warn">
          Nothing has come to pull it. Check that <code>walkback scheduler</code> and a worker are running.
        </p>
      )}
      {feed.hold && <Held hold={feed.hold} decide={mayEdit ? mutate : undefined} busy={isPending} />}
      {error && (
        <p className="banner failed" role="alert">
          {error.message}
        </p>
      )}
      {feed.notes.length > 0 && (
        <ShortList of={feed.notes} limit={2} className="muted">
          {(note, index) => <li key={index}>{note}</li>}
        </ShortList>
      )}
    </li>
  );
}

interface HeldProps {
  hold: NonNullable<Feed["hold"]>;
  decide?: (action: FeedAction) => void;
  busy: boolean;
}

function Held({ hold, decide, busy }: HeldProps) {
  const by = hold.author && ` by ${hold.author}`;
  return (
    <div className="banner warn held">
      <p>
        <strong>
          {hold.commit ? `Commit ${hold.commit.slice(0, 8)}${by}` : "The last pull"} would leave{" "}
          {hold.after.toLocaleString("en")} of {count(hold.before, "node")}.
        </strong>{" "}
        {hold.reason && `${hold.reason} `}The graph is as it was before.{" "}
        {hold.lost.length < hold.before - hold.after ? "Among those that would end:" : "These would end:"}
      </p>
      <ShortList of={hold.lost} limit={6} className="mono">
        {(name) => <li key={name}>{name}</li>}
      </ShortList>
      {decide && (
        <p className="choices">
          <button type="button" className="button" disabled={busy} onClick={() => decide("accept")}>
            Accept the loss
          </button>
          <button type="button" className="button" disabled={busy} onClick={() => decide("discard")}>
            Discard the pull
          </button>
        </p>
      )}
    </div>
  );
}

function length(seconds: number): string {
  const minutes = Math.round(seconds / 60);
  if (minutes < 120 && minutes !== 60) return count(minutes, "minute");
  const hours = Math.round(minutes / 60);
  return hours < 48 && hours !== 24 ? count(hours, "hour") : count(Math.round(hours / 24), "day");
}
