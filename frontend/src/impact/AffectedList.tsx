import { memo, useMemo } from "react";
import type { Affected, Impact } from "../api/types";
import { useRoute } from "../app/navigation";
import { doubtAbout } from "../trace/labels";
import { StepButton } from "../trace/StepButton";
import type { Stepping } from "../trace/useStepping";
import { EffectMark } from "../ui/Effect";
import { KindIcon } from "../ui/KindIcon";
import { Name, Sentence } from "../ui/Name";
import { ShortList } from "../ui/ShortList";
import { Status } from "../ui/Status";
import { count, EFFECTS } from "../ui/words";
import { placeOf } from "./exports";
import { type Section, sectionsOf, totals } from "./sections";

/** More rows than this make stepping slow. */
const ROWS_AT_FIRST = 100;
const SECTIONS_AT_FIRST = 30;

interface Props {
  impact: Impact;
  stepping: Stepping;
}

export function AffectedList({ impact, stepping }: Props) {
  const { list, effect } = useRoute();
  const sections = useMemo(() => sectionsOf(impact, { list, effect }), [impact, list, effect]);
  const isSelected = ({ node }: Affected) => node === stepping.selected.node;
  const limit = Math.floor(ROWS_AT_FIRST / Math.min(sections.length, SECTIONS_AT_FIRST));
  if (sections.length === 0) return <p className="muted blank">None is {effect}.</p>;
  return (
    <ShortList
      of={sections}
      limit={SECTIONS_AT_FIRST}
      keep={({ entries }) => entries.some(isSelected)}
      className="affected"
    >
      {(section) => (
        <li key={section.label} aria-label={section.label || undefined}>
          {section.label && <Heading section={section} judged={impact.change !== null} />}
          <ShortList of={section.entries} limit={limit} keep={isSelected} className="entries">
            {(entry) => <Entry key={entry.node} entry={entry} impact={impact} stepping={stepping} />}
          </ShortList>
        </li>
      )}
    </ShortList>
  );
}

const Heading = memo(function Heading({
  section: { label, effect, entries },
  judged,
}: {
  section: Section;
  judged: boolean;
}) {
  const amounts = totals(entries).flatMap(([each, amount]) => (amount > 0 ? count(amount, each, each) : []));
  return (
    <header>
      <h3 className={effect ? "eyebrow" : "owner clip"}>
        {label} <span className="amount">{entries.length.toLocaleString("en")}</span>
      </h3>
      {judged && <span className="faint">{effect ? EFFECTS[effect] : amounts.join(", ")}</span>}
    </header>
  );
});

function Entry({ entry, impact, stepping }: Props & { entry: Affected }) {
  const { node, kind, title, context, owners, tier, views, why, line } = entry;
  const hop = stepping.listing.byNode.get(node);
  const doubt = hop && doubtAbout(hop);
  const facts = [
    kind === "tile" && context,
    owners.join(", "),
    tier !== null && `tier ${tier}`,
    views !== null && count(views, "view"),
  ].filter(Boolean);
  return (
    <li>
      <StepButton node={node} stepping={stepping} className="hop entry">
        <KindIcon kind={kind} />
        <span className="hop-name">
          <Name>{title}</Name>
          {doubt && <span className="tag warn">{doubt}</span>}
        </span>
        {impact.change ? <EffectMark effect={entry.effect} /> : hop && <Status status={hop.state.status} />}
        <span className="why">
          <Sentence>{why}</Sentence>{" "}
          {line !== null && (
            <span className="at" title={placeOf(entry)}>
              line {line}
            </span>
          )}
        </span>
        {facts.length > 0 && <span className="hop-path clip">{facts.join(" · ")}</span>}
      </StepButton>
    </li>
  );
}
