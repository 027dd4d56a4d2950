import "./review.css";
import { useQuery } from "@tanstack/react-query";
import { FlaskConical } from "lucide-react";
import { useState } from "react";
import { createPortal } from "react-dom";
import { nodeQuery } from "../api/queries";
import type { NodeDetail, Trace } from "../api/types";
import { useKeys } from "../app/useKeys";
import { useConnection } from "../probes/connection";
import { Dialog } from "../ui/Dialog";
import { InlineFailure } from "../ui/Failure";
import { Loading } from "../ui/Loading";
import { Draft } from "./Draft";

interface Props {
  /** The hop as the walk shows it, which may be as it was on a past day. */
  shown: NodeDetail;
  trace: Trace;
}

export function TryEditButton(props: Props) {
  const [open, setOpen] = useState(false);
  const isOffered =
    useConnection().ready && props.shown.statements.some(({ text, python }) => text && !python);
  useKeys(isOffered ? { e: () => setOpen(true) } : {});
  if (!isOffered) return null;
  return (
    <>
      <button
        type="button"
        className="link try-edit"
        title="See what the tiles would show with other SQL here. It only reads. (e)"
        onClick={() => setOpen(true)}
      >
        <FlaskConical /> Try an edit
      </button>
      {open &&
        createPortal(
          <Dialog title={`Try an edit to ${props.shown.title}`} onClose={() => setOpen(false)}>
            <Today {...props} />
          </Dialog>,
          document.body,
        )}
    </>
  );
}

/** An edit is tried against today's SQL, since that is what made the warehouse's tables. */
function Today({ shown, trace }: Props) {
  const { data: today, error, refetch } = useQuery(nodeQuery(shown.node));
  const [chosen, choose] = useState<string>();
  if (!today)
    return error ? <InlineFailure error={error} retry={refetch} /> : <Loading>Loading today's SQL</Loading>;
  const statements = today.statements.filter(({ text }) => text);
  const statement =
    statements.find(({ id }) => id === chosen) ??
    statements.find(({ label }) => label === "full refresh") ??
    statements.find(({ text }) => /\bselect\b/i.test(text)) ??
    statements[0];
  if (!statement) return <p className="muted">No SQL defines it today.</p>;
  const isGone = (each: (typeof statements)[number]) => !statements.some(({ text }) => text === each.text);
  const earlier = shown.statements.find((each) => each.label === statement.label && isGone(each));
  return (
    <Draft key={statement.id} node={today.node} statement={statement} earlier={earlier?.text} trace={trace}>
      {statements.length > 1 && (
        <select aria-label="Statement" value={statement.id} onChange={({ target }) => choose(target.value)}>
          {statements.map(({ id, label, file, line }) => (
            <option key={id} value={id}>
              {label || `${file}:${line}`}
            </option>
          ))}
        </select>
      )}
    </Draft>
  );
}
