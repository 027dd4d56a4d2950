import { placeOf } from "../impact/exports";
import { EffectMark } from "../ui/Effect";
import { KindIcon } from "../ui/KindIcon";
import { Sentence } from "../ui/Name";
import { RowSection } from "../ui/RowSection";
import { NodeName } from "./Moves";
import type { Findings } from "./queries";

const ORDER = ["loud", "blocked", "silent", "unknown"];

interface Props {
  findings: Findings;
  accepted?: string[];
}

/** What the SQL alone says of each consumer. What breaks comes first, since the moves already show the rest. */
export function Effects({ findings: { affected, measured }, accepted = [] }: Props) {
  const unchanged = new Set(measured?.unchanged);
  const left = affected
    .filter(({ node, effect }) => effect !== "silent" || !unchanged.has(node))
    .sort((one, other) => ORDER.indexOf(one.effect) - ORDER.indexOf(other.effect));
  const same = affected.length - left.length;
  const meaning = same
    ? `Without ${same.toLocaleString("en")} that could differ, and on this data do not.`
    : "";
  return (
    <RowSection title="Affected" meaning={meaning} of={left}>
      {(each) => (
        <li key={each.node} className="judged">
          <EffectMark effect={each.effect} />
          <span>
            <KindIcon kind={each.kind} />{" "}
            <NodeName node={each.node} title={each.title} unlinked={each.runs_on !== ""} />{" "}
            <span className="faint small">{[each.context, ...each.owners].filter(Boolean).join(" · ")}</span>{" "}
            {accepted.includes(each.node) && <span className="tag">acknowledged</span>}
          </span>
          <p className="muted small">
            <Sentence>{each.why}</Sentence> <span className="mono faint">{placeOf(each)}</span>
          </p>
        </li>
      )}
    </RowSection>
  );
}
