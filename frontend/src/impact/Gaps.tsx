import type { Impact } from "../api/types";
import { NodeButton } from "../trace/NodeButton";
import type { Stepping } from "../trace/useStepping";
import { Sentence } from "../ui/Name";
import { ShortList } from "../ui/ShortList";
import { count } from "../ui/words";

/** What will not warn anyone: checks that stop watching, and consumers that cannot be seen. */
export function Gaps({ impact: { checks, blind_spots }, stepping }: { impact: Impact; stepping: Stepping }) {
  return (
    <>
      {checks.length > 0 && (
        <section className="gap-list" aria-label="Checks that go quiet">
          <details className="fold banner warn">
            <summary>
              <strong>{count(checks.length, "check goes", "checks go")} quiet</strong>
            </summary>
            <ShortList of={checks} limit={8}>
              {({ node, check, column, why }) => (
                <li key={`${node} ${check} ${column}`}>
                  <span className="mono">{check.includes(column) ? check : `${check}(${column})`}</span> on{" "}
                  <NodeButton node={node} stepping={stepping} />
                  <p className="muted">
                    <Sentence>{why}</Sentence>
                  </p>
                </li>
              )}
            </ShortList>
          </details>
        </section>
      )}
      {blind_spots.length > 0 && (
        <section className="gap-list" aria-label="Blind spots">
          <details className="fold banner warn">
            <summary>
              <strong>{count(blind_spots.length, "blind spot")}:</strong> the list may be incomplete
            </summary>
            <ShortList of={blind_spots} limit={8}>
              {({ node, message }) => (
                <li key={`${node} ${message}`}>
                  {node && <NodeButton node={node} stepping={stepping} />}
                  <p className="muted">
                    <Sentence>{message}</Sentence>
                  </p>
                </li>
              )}
            </ShortList>
          </details>
        </section>
      )}
    </>
  );
}
