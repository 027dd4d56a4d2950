import { RouteLink, useRoute } from "../app/navigation";
import { toTrace } from "../app/route";
import { Sentence } from "../ui/Name";
import { RowSection } from "../ui/RowSection";
import { ShortList } from "../ui/ShortList";
import { Status } from "../ui/Status";
import { describePeriod } from "../ui/time";
import { count } from "../ui/words";
import { figures } from "./pairs";
import type { Findings, ModelMove, TileMove } from "./queries";
import { Trends } from "./Trends";
import { howFar, isNotShown, numbersOf, sliceOf, titleOf } from "./verdict";

export function Moves({ findings, about }: { findings: Findings; about?: string }) {
  const numbers = numbersOf(findings, about);
  const period = findings.measured?.period.label;
  const moved = numbers.filter((each) => !isNotShown(each) && each.outcome !== "unchanged");
  const same = numbers.filter(({ outcome }) => outcome === "unchanged");
  const unknown = [...numbers, ...(findings.measured?.models ?? [])].filter(isNotShown);
  const row = (move: TileMove) => <Move key={move.node} move={move} period={period} />;
  const hasTrends = moved.some(({ trend }) => trend.length > 1);
  return (
    <>
      <RowSection
        title="Numbers that move"
        meaning={hasTrends ? "By day: dashed before, solid after, and the difference beneath." : undefined}
        of={moved}
      >
        {row}
      </RowSection>
      {unknown.length > 0 && <NotComputed moves={unknown} />}
      {same.length > 0 && (
        <details className="fold unmoved">
          <summary>{count(same.length, "number does", "numbers do")} not move on this data</summary>
          <ShortList of={same} limit={12} className="rows card">
            {row}
          </ShortList>
        </details>
      )}
    </>
  );
}

/** Leads to the node as it is today. A new one, a test and a hook have no page. */
export function NodeName({ node, title, unlinked }: { node: string; title: string; unlinked?: boolean }) {
  const route = useRoute();
  if (unlinked) return <strong title={node}>{title || node}</strong>;
  return (
    <RouteLink className="link" to={toTrace(route, node)} title={node}>
      <strong>
        <Sentence>{title || node}</Sentence>
      </strong>
    </RouteLink>
  );
}

function Move({ move, period }: { move: TileMove; period?: string }) {
  const { node, outcome, before, after, share, window, parts, why } = move;
  const [was, is] = figures(before, after);
  const notes = [
    move.dashboard,
    window?.label !== period && (window ? describePeriod(window.label) : "all time"),
    sliceOf(move),
    // Where the total moves, its own parts go without saying.
    ...parts
      .filter(({ measure }) => !share || measure !== move.measure)
      .map(({ measure, changed, of }) => `${measure} differs in ${changed} of ${count(of, "point")}`),
    why,
  ];
  return (
    <li className="move">
      <div>
        <NodeName node={node} title={titleOf(move)} unlinked={outcome === "added"} />
        <p className="muted small">{notes.filter(Boolean).join(" · ")}</p>
      </div>
      <Trends trend={move.trend} />
      <span className="move-figures" title={move.measure}>
        {outcome !== "unchanged" && (before !== null || after !== null) && (
          <>
            <span className="muted">{was} → </span>
            {is}
          </>
        )}
        {outcome === "unchanged" && after !== null && is}
      </span>
      <strong className="move-share">
        {outcome === "moved" ? howFar(share) : outcome !== "unchanged" && outcome}
      </strong>
    </li>
  );
}

/** One cause often stops them all, so it is said once. */
function NotComputed({ moves }: { moves: (TileMove | ModelMove)[] }) {
  const causes = [...new Set(moves.map(({ why }) => why))];
  return (
    <section aria-label="Not computed">
      <header>
        <h2 className="eyebrow">
          Not computed <span className="amount">{moves.length.toLocaleString("en")}</span>
        </h2>
        <p className="muted small">They may move, by any amount.</p>
      </header>
      <ShortList of={causes} limit={12} className="rows card">
        {(cause) => (
          <li key={cause} className="judged">
            <Status status="unknown">unknown</Status>
            <div>
              <ShortList of={moves.filter(({ why }) => why === cause)} limit={12} className="chips stopped">
                {(move) => (
                  <li key={move.node} title={move.node}>
                    <strong>
                      <Sentence>{titleOf(move)}</Sentence>
                    </strong>{" "}
                    <span className="faint small">{"dashboard" in move && move.dashboard}</span>
                  </li>
                )}
              </ShortList>
            </div>
            <p className="muted small">
              <Sentence>{cause}</Sentence>
            </p>
          </li>
        )}
      </ShortList>
    </section>
  );
}
