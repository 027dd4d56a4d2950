import { type ReactNode, useState } from "react";
import type { Health, Walk } from "../api/types";
import type { Cleared, Diagnosis, NotReplayed } from "../probes/types";
import type { Stepping } from "../trace/useStepping";
import { Dialog } from "../ui/Dialog";
import { ShortList } from "../ui/ShortList";
import { Status } from "../ui/Status";
import { count } from "../ui/words";
import { QueriesButton } from "./QueriesButton";

const LISTED_AT_FIRST = 12;
const SHORT_REASON = 32;
const CLEARED: Record<Cleared["kind"], [one: string, many: string]> = {
  edit: ["edit (no effect)", "edits (no effect)"],
  table: ["table matches its inputs", "tables match their inputs"],
  source: ["source is as usual", "sources are as usual"],
};

interface Props {
  walk: Walk;
  diagnosis: Diagnosis;
  stepping: Stepping;
}

/** What was cleared, and what could not be replayed: a line each, which opens the whole list. */
export function Outcomes({ walk, diagnosis, stepping }: Props) {
  const { cleared, not_replayed, probes } = diagnosis;
  // The hops behind one that was not replayed were not looked at either.
  const behind = probes
    .filter(
      ({ node, standing }) => standing === "unknown" && !not_replayed.some((each) => each.node === node),
    )
    .map(({ node, title, summary }) => ({ node, title, change: "", why: summary || "It was not reached." }));
  const skipped = [...not_replayed, ...behind];
  const counts = Object.entries(CLEARED).flatMap(([kind, words]) => {
    const many = cleared.filter((each) => each.kind === kind).length;
    return many > 0 ? count(many, ...words) : [];
  });
  const [first] = skipped;
  const shared = { walk, stepping };
  return (
    <>
      {cleared.length > 0 && (
        <Outcome status="ok" word="cleared" title="Cleared" entries={cleared} {...shared}>
          {counts.join(", ")}
        </Outcome>
      )}
      {first && (
        <Outcome status="unknown" word="not replayed" title="Not replayed" entries={skipped} {...shared}>
          {first.title}
          {first.why.length <= SHORT_REASON && ` (${first.why})`}
          {skipped.length > 1 && ` and ${(skipped.length - 1).toLocaleString("en")} more`}
        </Outcome>
      )}
    </>
  );
}

interface OutcomeProps extends Omit<Props, "diagnosis"> {
  status: Health;
  word: string;
  title: string;
  entries: (Cleared | NotReplayed)[];
  children: ReactNode;
}

function Outcome({ status, word, title, entries, walk, stepping, children }: OutcomeProps) {
  const [open, setOpen] = useState(false);
  const reasons = [...new Set(entries.map(({ why }) => why))];
  function show({ node, change }: Cleared | NotReplayed) {
    setOpen(false);
    stepping.seek({ kind: change ? "change" : "probe", node, message: "", subject: change });
  }
  const entry = (each: Cleared | NotReplayed) => (
    <li key={`${each.node} ${each.change}`} className="chips">
      {stepping.briefOf(each.node) ? (
        <button type="button" className="link" title={each.node} onClick={() => show(each)}>
          {stepping.titleOf(each.node)}
        </button>
      ) : (
        <span title={each.node}>{each.title}</span>
      )}
      {"kind" in each && (
        <QueriesButton
          walk={walk}
          label={`SQL for ${each.title}`}
          only={({ hops, changes }) =>
            each.change ? changes.includes(each.change) : hops.includes(each.node)
          }
        >
          SQL
        </QueriesButton>
      )}
    </li>
  );
  return (
    <div className="outcome">
      <Status status={status}>{word}</Status>
      <button type="button" className="link" onClick={() => setOpen(true)}>
        {children}
      </button>
      {open && (
        <Dialog title={title} onClose={() => setOpen(false)}>
          <ShortList of={reasons} limit={LISTED_AT_FIRST} className="reasons">
            {(why) => (
              <li key={why}>
                <p className="muted">{why}</p>
                <ShortList of={entries.filter((each) => each.why === why)} limit={LISTED_AT_FIRST}>
                  {entry}
                </ShortList>
              </li>
            )}
          </ShortList>
        </Dialog>
      )}
    </div>
  );
}
