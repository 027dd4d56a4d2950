import "./left-out.css";
import type { Walk } from "../api/types";
import { count } from "../ui/words";
import { NodeButton } from "./NodeButton";
import type { Stepping } from "./useStepping";

/** What is upstream and cannot move the number. Each name leads to its own walk. */
export function LeftOut({ walk: { left_out = [] }, stepping }: { walk: Walk; stepping: Stepping }) {
  const total = left_out.reduce((sum, { nodes }) => sum + nodes.length, 0);
  if (total === 0) return null;
  return (
    <details className="fold left-out">
      <summary>{count(total, "hop")} left out, which cannot move this number</summary>
      {left_out.map(({ reason, why, nodes }) => (
        <div key={reason}>
          <p className="small">
            {count(nodes.length, "hop")} {why}:
          </p>
          <ul className="small">
            {nodes.map((node) => (
              <li key={node}>
                <NodeButton node={node} stepping={stepping} />
              </li>
            ))}
          </ul>
        </div>
      ))}
    </details>
  );
}
