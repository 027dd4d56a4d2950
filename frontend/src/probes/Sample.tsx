import { ArrowLeft, Footprints } from "lucide-react";
import { useState } from "react";
import { createPortal } from "react-dom";
import type { Hop } from "../api/types";
import { KeyTrail } from "../fate/KeyTrail";
import type { Stepping } from "../trace/useStepping";
import { Dialog } from "../ui/Dialog";
import { Loading } from "../ui/Loading";
import { describePeriod } from "../ui/time";
import { count } from "../ui/words";
import { useConnection } from "./connection";
import { useProbeAtOnce, useWalkAsked } from "./jobs";
import { QueryText, Unanswered } from "./Queries";
import { type Picked, RowTable } from "./RowTable";
import type { RowSample, Segment } from "./types";

export const hasRows = ({ kind }: Hop) => kind === "table" || kind === "view";

interface Props {
  node: string;
  segment?: Pick<Segment, "column" | "value">;
  stepping: Stepping;
}

/** Opens the rows behind a hop or a segment. It is left out for someone who cannot probe. */
export function SampleButton({ children, ...sample }: Props & { children: string }) {
  const [open, setOpen] = useState(false);
  if (!useConnection().ready) return null;
  return (
    <>
      <button type="button" className="link sample-link" onClick={() => setOpen(true)}>
        {children}
      </button>
      {open && createPortal(<SampleDialog {...sample} onClose={() => setOpen(false)} />, document.body)}
    </>
  );
}

function SampleDialog({ node: first, segment, stepping, onClose }: Props & { onClose: () => void }) {
  const [node, setNode] = useState(first);
  const [picked, setPicked] = useState<Picked>();
  const [following, setFollowing] = useState(false);
  const carried =
    node === first || stepping.listing.byNode.get(node)?.columns.includes(segment?.column ?? "");
  const filter = segment && carried ? { column: segment.column, value: segment.value } : undefined;
  const request = { ...useWalkAsked(stepping.trace), node, ...filter };
  const { result, error, again } = useProbeAtOnce("rows", request, stepping.trace);
  const failure = error || result?.error;

  if (following && picked) {
    return (
      <Dialog title={`Following ${picked.column} = ${picked.value}`} onClose={onClose}>
        <div className="probe-sheet">
          <p className="chips muted small">
            <button type="button" className="button" onClick={() => setFollowing(false)}>
              <ArrowLeft /> Back to the sample
            </button>
          </p>
          <KeyTrail node={node} column={picked.column} value={picked.value} stepping={stepping} />
        </div>
      </Dialog>
    );
  }
  return (
    <Dialog title="Sample of rows" onClose={onClose}>
      <div className="probe-sheet">
        <p className="chips">
          <select
            aria-label="Hop"
            value={node}
            onChange={(event) => {
              setNode(event.target.value);
              setPicked(undefined);
            }}
          >
            {stepping.trace.hops.filter(hasRows).map((hop) => (
              <option key={hop.node} value={hop.node}>
                {hop.title}
              </option>
            ))}
          </select>
          {filter && (
            <code>
              {filter.column} {filter.value === null ? "is null" : `= ${filter.value}`}
            </code>
          )}
          <span className="muted small">
            {result && !failure && extent(result, filter?.column, stepping.trace.period.label)}
            {segment && !filter && ` ${segment.column} is not on the path here, so it chooses no rows.`}
          </span>
        </p>
        {failure && <Unanswered error={failure} retry={again} />}
        {!result && !failure && <Loading>Asking the warehouse</Loading>}
        {result && result.rows.length > 0 && (
          <>
            <RowTable sample={result} picked={picked} onPick={setPicked} />
            <p className="chips muted small">
              <button type="button" className="button" disabled={!picked} onClick={() => setFollowing(true)}>
                <Footprints /> Follow this key
              </button>
              {picked ? (
                <code className="clip">
                  {picked.column} = {picked.value}
                </code>
              ) : (
                "Pick a cell, to see what becomes of its row."
              )}
            </p>
          </>
        )}
        {result?.sql && (
          <details className="fold">
            <summary>Query</summary>
            <QueryText sql={result.sql} />
          </details>
        )}
      </div>
    </Dialog>
  );
}

function extent(
  { rows, truncated, matched_on, masked }: RowSample,
  column: string | undefined,
  period: string,
) {
  const dated = matched_on.some((each) => each !== column);
  const when = dated ? `for ${describePeriod(period)}` : "of any date";
  const hidden = masked.length > 0 ? ` ${count(masked.length, "column")} with tagged data masked.` : "";
  return `${count(rows.length, "row")} ${when}${truncated ? "; there are more" : ""}.${hidden}`;
}
