import "./stepping.css";
import { ListOrdered, X } from "lucide-react";
import { useState } from "react";
import { createPortal } from "react-dom";
import { QueryText, Unanswered } from "../probes/Queries";
import { Dialog } from "../ui/Dialog";
import { StatusShape } from "../ui/Status";
import { describePeriod } from "../ui/time";
import { count } from "../ui/words";
import type { ModelStepper } from "./useModelSteps";

export function StepThroughButton({ steps, statement }: { steps: ModelStepper; statement?: string }) {
  const isShown = steps.result && (!steps.result.statement || steps.result.statement === statement);
  if (!steps.isOffered || isShown || steps.running) return null;
  return (
    <button
      type="button"
      className="link step-through"
      title="Counts the period's rows in and out of each line. It only reads."
      onClick={() => steps.run(statement)}
    >
      <ListOrdered /> Step through
    </button>
  );
}

/** Above the SQL: the line where the rows part from the usual, or why none is marked. */
export function StepVerdict({ steps, statement }: { steps: ModelStepper; statement: string }) {
  const { result, running, error } = steps;
  const [showsQueries, setShowsQueries] = useState(false);
  if (running) {
    return (
      <p className="step-verdict muted" role="status">
        Counting each line's rows…
        <button type="button" className="link" onClick={steps.cancel}>
          Cancel
        </button>
      </p>
    );
  }
  if (error) {
    return (
      <div className="step-verdict">
        <Unanswered error={error} retry={() => steps.run(undefined, true)} />
      </div>
    );
  }
  if (!result || (result.statement && result.statement !== statement)) return null;
  return (
    <section className="step-verdict" aria-label="Steps" data-parts={result.parting !== null}>
      <StatusShape status={result.parting === null ? "unknown" : "failed"} />
      <div role="status">
        <p>{result.verdict}</p>
        <p className="muted">
          {result.steps.length > 0 && `Rows for ${describePeriod(result.period.label)}`}
          {result.column && `, and the sum of ${result.column}`}
          {result.steps.length > 0 && ". "}
          {result.caveats.map((caveat) => `${caveat} `)}
          {result.queries.length > 0 && (
            <button type="button" className="link" onClick={() => setShowsQueries(true)}>
              {count(result.queries.length, "query", "queries")}
            </button>
          )}
          {result.queries.length > 0 && " · "}
          <button
            type="button"
            className="link"
            onClick={() => steps.run(result.statement || undefined, true)}
          >
            Count again
          </button>
        </p>
      </div>
      <button type="button" className="link" aria-label="Hide the steps" onClick={steps.close}>
        <X />
      </button>
      {showsQueries &&
        createPortal(
          <Dialog title={`Queries for the steps of ${result.title}`} onClose={() => setShowsQueries(false)}>
            <div className="probe-sheet">
              {result.queries.map((sql) => (
                <QueryText key={sql} sql={sql} />
              ))}
            </div>
          </Dialog>,
          document.body,
        )}
    </section>
  );
}
