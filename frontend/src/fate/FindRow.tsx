import { useQuery } from "@tanstack/react-query";
import { Footprints } from "lucide-react";
import { type FormEvent, useState } from "react";
import { createPortal } from "react-dom";
import { nodeQuery } from "../api/queries";
import { useConnection } from "../probes/connection";
import { LIKE_A_KEY } from "../probes/RowTable";
import { hasRows } from "../probes/Sample";
import type { Stepping } from "../trace/useStepping";
import { Dialog } from "../ui/Dialog";
import { KeyTrail, type TypedKey } from "./KeyTrail";

interface Props {
  /** The table that is offered first; by default the nearest whose keys bear on the number. */
  node?: string;
  stepping: Stepping;
}

/** Opens a form for a key. It is left out for someone who cannot probe. */
export function FindRowButton({ node, stepping }: Props) {
  const [open, setOpen] = useState(false);
  const tables = stepping.trace.hops.filter(hasRows);
  const keyed = tables.find(({ columns }) => columns.some((each) => LIKE_A_KEY.test(each)));
  const first = node ?? (keyed ?? tables[0])?.node;
  if (!useConnection().ready || !first) return null;
  return (
    <>
      <button
        type="button"
        className="link sample-link"
        title="Why is a row missing, or counted twice?"
        onClick={() => setOpen(true)}
      >
        Find a row
      </button>
      {open &&
        createPortal(
          <Dialog title="Why is this row missing, or counted twice?" onClose={() => setOpen(false)}>
            <FindRow node={first} stepping={stepping} />
          </Dialog>,
          document.body,
        )}
    </>
  );
}

function FindRow({ node: first, stepping }: Required<Props>) {
  const [node, setNode] = useState(first);
  const [chosen, setChosen] = useState("");
  const [value, setValue] = useState("");
  const [asked, setAsked] = useState<TypedKey>();
  const names = useQuery(nodeQuery(node, stepping.trace)).data?.columns.map(({ name }) => name) ?? [];
  const column = names.includes(chosen) ? chosen : (names.find((each) => LIKE_A_KEY.test(each)) ?? names[0]);
  function submit(event: FormEvent) {
    event.preventDefault();
    if (column) setAsked({ node, column, value: value.trim() });
  }
  return (
    <div className="probe-sheet">
      <form className="chips find-row" onSubmit={submit}>
        <select aria-label="Table" value={node} onChange={({ target }) => setNode(target.value)}>
          {stepping.trace.hops.filter(hasRows).map((hop) => (
            <option key={hop.node} value={hop.node}>
              {hop.title}
            </option>
          ))}
        </select>
        <select aria-label="Column" value={column ?? ""} onChange={({ target }) => setChosen(target.value)}>
          {names.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        <input
          aria-label="Value"
          placeholder="Its value"
          autoComplete="off"
          maxLength={1000}
          required
          value={value}
          onChange={({ target }) => setValue(target.value)}
        />
        <button type="submit" className="button primary" disabled={!column}>
          <Footprints /> Follow it
        </button>
      </form>
      {asked ? (
        <KeyTrail {...asked} stepping={stepping} />
      ) : (
        <p className="muted small">
          The table need not hold the row: it is followed from the first table that has it to the number.
        </p>
      )}
    </div>
  );
}
