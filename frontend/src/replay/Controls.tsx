import { Play, RotateCw } from "lucide-react";
import type { FormEvent } from "react";
import { amend, useRoute } from "../app/navigation";
import { useKeys } from "../app/useKeys";
import { WarehouseChoice } from "../probes/connection";
import { count } from "../ui/words";
import type { Replaying } from "./useReplaying";

interface Props {
  replaying: Replaying;
  again: boolean;
  /** There is no answer yet, or it needs running again. */
  urgent: boolean;
  /** The walk on show is not yet the one in the address. */
  stale: boolean;
}

export function Controls({ replaying: { running, run, cancel }, again, urgent, stale }: Props) {
  const { expected = "" } = useRoute();
  const start = () => !stale && run();
  useKeys({ a: start });
  function submit(event: FormEvent) {
    event.preventDefault();
    start();
  }
  return (
    <form className="replay-controls" onSubmit={submit}>
      <button
        type="submit"
        className={urgent && !running ? "button primary" : "button"}
        title="Compute it again in the warehouse, with each possible cause undone (a)"
        aria-disabled={running || stale}
      >
        {again ? <RotateCw /> : <Play />}{" "}
        {running ? "Replaying…" : again ? "Replay again" : "Replay the number"}
      </button>
      {running ? (
        <button type="button" className="button" onClick={cancel}>
          Cancel
        </button>
      ) : (
        <>
          <input
            aria-label="Expected figure"
            placeholder="Expected figure"
            title="Optional: the figure to compare with, in place of the usual one"
            autoComplete="off"
            maxLength={40}
            value={expected}
            onChange={({ target }) => amend({ expected: target.value || undefined }, "replace")}
          />
          <WarehouseChoice />
        </>
      )}
    </form>
  );
}

export function Progress({ replaying: { job } }: { replaying: Replaying }) {
  const waiting = job?.status === "queued" ? "Waiting for its turn" : "Planning the queries";
  const done = job?.queries.length ?? 0;
  return (
    <p className="replay-progress muted clip" role="status">
      <progress aria-label="Replaying" />
      {job?.step ? `${count(done, "query", "queries")} done. Now: ${job.step}` : waiting}
    </p>
  );
}
