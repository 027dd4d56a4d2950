import type { Affected, Impact, NodeDetail } from "../api/types";
import { placeOf } from "../impact/exports";
import type { Stepping } from "../trace/useStepping";
import { EffectMark } from "../ui/Effect";
import { Sentence } from "../ui/Name";
import { EFFECTS } from "../ui/words";
import type { Jump } from "./SqlView";

interface Props {
  impact: Impact;
  stepping: Stepping;
  detail: NodeDetail | undefined;
  onJump: (jump: Jump) => void;
}

/** What the supposed change does to this consumer. */
export function Consequence({ impact, stepping, detail, onJump }: Props) {
  const { selected, hop, affected, markOf } = stepping;
  const entry = affected.get(selected.node);
  if (!entry) {
    if (markOf(selected.node).effect !== "not affected") return null;
    return <p className="banner">The change does not affect it. It is drawn because it leads to others.</p>;
  }
  const jump = detail && jumpTo(entry, detail);
  return (
    <>
      <section className="banner consequence" aria-label="Effect" data-effect={impact.change && entry.effect}>
        {impact.change && (
          <h3 title={EFFECTS[entry.effect]}>
            <EffectMark effect={entry.effect} />
          </h3>
        )}
        <p className="why">
          <Sentence>{entry.why}</Sentence>
        </p>
        {jump ? (
          <button type="button" className="link mono" onClick={() => onJump(jump)}>
            {placeOf(entry)}
          </button>
        ) : (
          <p className="muted mono">{placeOf(entry)}</p>
        )}
      </section>
      {!hop && !entry.runs_on && (
        <p className="muted small">
          The graph has no room for this one. Walk back from it for its checks, loads and hazards.
        </p>
      )}
    </>
  );
}

/** The statement that holds a line of a file. */
export function jumpTo({ file, line }: Affected, { statements }: NodeDetail): Jump | undefined {
  if (line === null) return undefined;
  const holding = statements.find(
    (each) => each.file === file && each.line <= line && line < each.line + each.text.split("\n").length,
  );
  return holding && { statement: holding.id, line: line - holding.line + 1 };
}
