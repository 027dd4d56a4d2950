import { GitCommitHorizontal } from "lucide-react";
import type { Change, Walk } from "../api/types";
import { Moment } from "../ui/Moment";
import { Name } from "../ui/Name";
import { ShortList } from "../ui/ShortList";
import { count } from "../ui/words";
import { changeKey, matters } from "./labels";
import type { Stepping } from "./useStepping";

/** Edits that can move the number lead; reformatting and edits to other columns fold away. */
export function PathChanges({ walk: { changes, diagnosis }, stepping }: { walk: Walk; stepping: Stepping }) {
  const cleared = new Set(diagnosis?.cleared.map(({ change }) => change));
  const [telling, harmless] = [changes.filter(matters), changes.filter((change) => !matters(change))];
  const rows = (some: Change[]) => (
    <ShortList of={some} limit={3}>
      {(change) => (
        <li key={changeKey(change)}>
          <button
            type="button"
            className="row"
            title={change.summary}
            onClick={() =>
              stepping.seek({
                kind: "change",
                node: change.node,
                message: change.summary,
                subject: change.id,
              })
            }
          >
            <GitCommitHorizontal className="kind-icon" />
            <Name>{stepping.titleOf(change.node)}</Name>
            <span className="faint small">
              <Moment at={change.at} short />
            </span>
            <span className="headline clip">
              {cleared.has(change.id) && <span className="tag">no effect</span>} {change.summary}
            </span>
          </button>
        </li>
      )}
    </ShortList>
  );
  return (
    <section className="path-changes" aria-label="Changed on this path">
      <header>
        <h2 className="eyebrow">Changed on this path</h2>
        {changes.length === 0 && <span className="faint small">none known</span>}
      </header>
      {rows(telling)}
      {harmless.length > 0 && (
        <details className="fold">
          <summary>{count(harmless.length, "edit")} to layout or other columns</summary>
          {rows(harmless)}
        </details>
      )}
    </section>
  );
}
