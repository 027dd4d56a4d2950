import { ArrowLeft } from "lucide-react";
import { useState } from "react";
import { createPortal } from "react-dom";
import type { components } from "../api/schema";
import type { Suspect } from "../api/types";
import { useConnection } from "../probes/connection";
import { useProbeAtOnce, useWalkAsked } from "../probes/jobs";
import { QueryText, Unanswered } from "../probes/Queries";
import type { Stepping } from "../trace/useStepping";
import { Dialog } from "../ui/Dialog";
import { Loading } from "../ui/Loading";
import { describePeriod } from "../ui/time";
import { count } from "../ui/words";
import { KeyTrail } from "./KeyTrail";

type DifferingKey = components["schemas"]["DifferingKey"];

const KINDS = {
  missing: "the SQL gives more rows than the table has",
  surplus: "the table has more rows than the SQL gives",
  changed: "the table has other values",
} as const;

/** For a cause that is a table which does not match its inputs. */
export function DifferingKeysButton({ suspect, stepping }: { suspect: Suspect; stepping: Stepping }) {
  const [open, setOpen] = useState(false);
  const node = suspect.evidence.find(({ kind, subject }) => kind === "probe" && subject === "mismatch")?.node;
  if (!useConnection().ready || !node) return null;
  return (
    <>
      <button
        type="button"
        className="link sample-link"
        title="The missing, surplus and changed keys"
        onClick={() => setOpen(true)}
      >
        keys
      </button>
      {open &&
        createPortal(
          <Dialog title={`${stepping.titleOf(node)} against its inputs`} onClose={() => setOpen(false)}>
            <div className="probe-sheet">
              <DifferingKeys node={node} stepping={stepping} />
            </div>
          </Dialog>,
          document.body,
        )}
    </>
  );
}

function DifferingKeys({ node, stepping }: { node: string; stepping: Stepping }) {
  const { trace } = stepping;
  const { result, error, again } = useProbeAtOnce("differing", { ...useWalkAsked(trace), node }, trace);
  const [value, setValue] = useState<string>();
  const failure = error || result?.error;
  if (failure) return <Unanswered error={failure} retry={again} />;
  if (!result) return <Loading>Recomputing it from its inputs</Loading>;
  const column = result.key.length === 1 ? result.key[0] : undefined;
  if (column && value !== undefined) {
    return (
      <>
        <p className="chips">
          <button type="button" className="button" onClick={() => setValue(undefined)}>
            <ArrowLeft /> Back to the keys
          </button>
          <code className="clip">
            {column} = {value}
          </code>
        </p>
        <KeyTrail node={node} column={column} value={value} stepping={stepping} />
      </>
    );
  }
  return (
    <>
      <p className="muted small">
        Rows {result.for_period ? `for ${describePeriod(trace.period.label)}` : "of any date"}, by{" "}
        {result.key.join(", ")}. Compared: {result.compared.join(", ")}.
        {result.masked && " The key is tagged data, so it is only counted."}
      </p>
      <div className="differing">
        {(["missing", "surplus", "changed"] as const).map((kind) => (
          <section key={kind} aria-label={`${kind} keys`}>
            <h3>{count(result[kind].count, `${kind} key`)}</h3>
            <p className="faint small">
              {KINDS[kind]}
              {result[kind].count > result[kind].keys.length &&
                !result.masked &&
                `; the first ${result[kind].keys.length}`}
            </p>
            <ul>
              {result[kind].keys.map((each) => (
                <li key={JSON.stringify(each.key)}>
                  {column && each.key[0] !== null ? (
                    <button type="button" className="link mono" onClick={() => setValue(String(each.key[0]))}>
                      {each.key[0]}
                    </button>
                  ) : (
                    <span className="mono">{each.key.map((cell) => cell ?? "null").join(", ")}</span>
                  )}{" "}
                  <span className="muted">{remark(each)}</span>
                </li>
              ))}
            </ul>
          </section>
        ))}
      </div>
      <details className="fold">
        <summary>Query</summary>
        <QueryText sql={result.sql} />
      </details>
    </>
  );
}

function remark({ stored, recomputed, changes }: DifferingKey) {
  if (changes.length === 0)
    return stored + recomputed > 1 ? `${count(stored, "row")}, not ${recomputed}` : "";
  return changes
    .map(({ column, masked, ...values }) =>
      masked ? `${column} (masked)` : `${column} is ${values.stored}, not ${values.recomputed}`,
    )
    .join("; ");
}
