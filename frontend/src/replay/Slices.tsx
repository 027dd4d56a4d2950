import "./slices.css";
import { useState } from "react";
import { createPortal } from "react-dom";
import type { components } from "../api/schema";
import { percent, roughAmount, signedAmount } from "../probes/numbers";
import { hasRows, SampleButton } from "../probes/Sample";
import type { Stepping } from "../trace/useStepping";
import { Dialog } from "../ui/Dialog";
import { count } from "../ui/words";

type Slices = components["schemas"]["Slices"];
type SliceColumn = components["schemas"]["SliceColumn"];

/** The server's label for keys whose rows in a dimension disagree. No row holds it. */
const SEVERAL = "(several)";

/** Which slice carries a cause, in a sentence, and the button that opens its effect by value. */
export function SliceLine({ slices, stepping }: { slices: Slices; stepping: Stepping }) {
  const [open, setOpen] = useState(false);
  const title = stepping.titleOf(slices.cause);
  return (
    <span className="row-detail slice-line" data-spread={slices.spread}>
      {slices.message}{" "}
      {slices.columns.length > 0 && (
        <button
          type="button"
          className="link sample-link"
          aria-label={`By slice for ${title}`}
          onClick={() => setOpen(true)}
        >
          By slice
        </button>
      )}
      {open &&
        createPortal(
          <Dialog title={`The effect of ${title}, by slice`} onClose={() => setOpen(false)}>
            <div className="slices">
              <p>{slices.message}</p>
              {slices.columns.map((column) => (
                <ColumnTable key={column.column} column={column} slices={slices} stepping={stepping} />
              ))}
              <p className="faint small">
                {slices.is_estimated
                  ? "Estimated: each value is held against its share on earlier days."
                  : "Replayed: each value with the cause, and without it."}{" "}
                Size is its share of the number without the cause, or of a ratio’s denominator.
                {slices.overlaps &&
                  " What is counted once can be in several slices, so the effects need not add up."}
              </p>
            </div>
          </Dialog>,
          document.body,
        )}
    </span>
  );
}

interface TableProps {
  column: SliceColumn;
  slices: Slices;
  stepping: Stepping;
}

function ColumnTable({
  column: { node, title, column, values, others, others_effect },
  ...rest
}: TableProps) {
  const { slices, stepping } = rest;
  const hop = stepping.listing.byNode.get(node);
  const largest = Math.max(...values.map(({ effect }) => Math.abs(effect)));
  const figure = (value: number | null) => (value === null ? "–" : roughAmount(value));
  return (
    <table className="slice-table" aria-label={`By ${column}`}>
      <thead>
        <tr>
          <th scope="col">
            <strong className="mono">{column}</strong> of {title}
          </th>
          <td className="slice-track" />
          <th scope="col">Effect</th>
          <th scope="col">Size</th>
          <th scope="col" className="slice-level">
            Now
          </th>
          <th scope="col" className="slice-level">
            {slices.is_estimated ? "Usual" : "Without"}
          </th>
        </tr>
      </thead>
      <tbody>
        {values.map(({ value, label, effect, size, now, without, vanished, carries }) => {
          const text = value === null ? "(null)" : value || "(empty)";
          return (
            <tr key={JSON.stringify(value)} data-carries={carries}>
              <th scope="row">
                {hop && hasRows(hop) && value !== SEVERAL ? (
                  <SampleButton node={node} segment={{ column, value }} stepping={stepping}>
                    {text}
                  </SampleButton>
                ) : (
                  text
                )}{" "}
                {label} {vanished && <span className="tag warn">vanished</span>}
              </th>
              <td className="slice-track">
                {effect !== 0 && <span style={{ width: `${(100 * Math.abs(effect)) / largest}%` }} />}
              </td>
              <td>{signedAmount(effect)}</td>
              <td className="muted">{percent(size)}</td>
              <td className="muted slice-level">{figure(now)}</td>
              <td className="muted slice-level">{figure(without)}</td>
            </tr>
          );
        })}
        {others > 0 && (
          <tr className="muted">
            <th scope="row">{count(others, "other")}</th>
            <td className="slice-track" />
            <td>{signedAmount(others_effect)}</td>
            <td />
            <td className="slice-level" />
            <td className="slice-level" />
          </tr>
        )}
      </tbody>
    </table>
  );
}
