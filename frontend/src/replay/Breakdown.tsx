import type { ReactNode } from "react";
import type { Suspect, Walk } from "../api/types";
import { DifferingKeysButton } from "../fate/DifferingKeys";
import { amount, change, roughAmount, signedAmount, signedShare } from "../probes/numbers";
import { hasRows, SampleButton } from "../probes/Sample";
import type { Diagnosis } from "../probes/types";
import { StepInto } from "../stepping/StepInto";
import { NodeButton } from "../trace/NodeButton";
import type { Stepping } from "../trace/useStepping";
import { QueriesButton } from "./QueriesButton";
import { SliceLine } from "./Slices";
import { type Bar, waterfall } from "./waterfall";

/** A remainder below this share of the value is rounding. */
const NEGLIGIBLE = 1e-9;

interface Props {
  walk: Walk;
  diagnosis: Diagnosis;
  stepping: Stepping;
}

/** From the usual figure to the value: a row for each cause, and one for what none explains. */
export function Breakdown({ walk, diagnosis, stepping }: Props) {
  const { value, usual, usual_range: range, parts } = diagnosis;
  const found = walk.suspects.filter(
    ({ basis, confident, evidence }) => basis || confident || evidence.some(({ kind }) => kind === "probe"),
  );
  const [fresh, old] = [
    found.filter((each) => !each.long_standing),
    found.filter((each) => each.long_standing),
  ];
  const rest = diagnosis.unexplained ?? 0;
  // Where figures are withheld, a share of the number without a cause still places it beside the others.
  const steps = fresh.map(({ effect, share }) => effect ?? (walk.figures_withheld ? (share ?? 0) : 0));
  const base = walk.figures_withheld
    ? 1
    : (usual ?? (value ?? 0) - steps.reduce((sum, step) => sum + step, 0));
  const [first, ...bars] = waterfall([base, ...steps, rest]);
  const withinRange = usual !== null && range && range[0] <= usual + rest && usual + rest <= range[1];
  const cause = (suspect: Suspect, bar?: Bar) => (
    <Cause
      key={suspect.node}
      suspect={suspect}
      bar={bar}
      walk={walk}
      diagnosis={diagnosis}
      stepping={stepping}
    />
  );
  const rows = usual !== null || found.length > 0 || parts.length > 0;
  return (
    <>
      {fresh.length === 0 && !walk.replay?.failed && (
        <p className="answer-verdict">
          Replay found no new cause. {walk.suspects.length > 0 && walk.verdict}
        </p>
      )}
      {rows && (
        <ol className="breakdown" aria-label="Breakdown">
          {usual !== null && (
            <Row
              kind="usual"
              name={diagnosis.expected ? "expected" : "usual"}
              remark={
                range &&
                !diagnosis.expected &&
                `between ${roughAmount(range[0])} and ${roughAmount(range[1])}`
              }
              bar={first}
              figure={(diagnosis.expected ? amount : roughAmount)(usual)}
            />
          )}
          {fresh.map((suspect, index) => cause(suspect, bars[index]))}
          {Math.abs(rest) > NEGLIGIBLE * Math.abs(value ?? 0) && (
            <Row
              kind="unexplained"
              name="unexplained"
              remark={withinRange ? "within its usual range" : "no cause that was found accounts for it"}
              bar={bars.at(-1)}
              figure={signedAmount(rest)}
            />
          )}
          {parts.map((part, index) => (
            <Row
              key={part.label}
              kind="part"
              name={index === 0 ? "numerator" : "denominator"}
              remark={<span className="mono">{part.label}</span>}
              aside={part.usual !== null && `about ${roughAmount(part.usual)} is usual`}
              figure={part.value === null ? "–" : amount(part.value)}
              share={change(part.value, part.usual)}
            />
          ))}
          {old.map((suspect) => cause(suspect))}
        </ol>
      )}
    </>
  );
}

function Cause({ suspect, bar, walk, diagnosis, stepping }: Props & { suspect: Suspect; bar?: Bar }) {
  const { node, headline, effect, share, basis, evidence, long_standing } = suspect;
  const hop = stepping.listing.byNode.get(node);
  const slices = diagnosis.slices.find(({ cause }) => cause === node);
  const found = slices?.segment;
  // The cause's own rows are the ones to see, where they have the slice's column.
  const holder =
    found && (hop?.columns.includes(found.column) ? hop : stepping.listing.byNode.get(found.node));
  const segment = holder && hasRows(holder) ? { ...found, node: holder.node } : null;
  // A connector or a failed test takes over the effect that was measured at a table after it.
  const measured = evidence.filter(({ kind }) => kind === "probe");
  const [main] = walk.figures_withheld ? [] : measured;
  const detail =
    main && (main.node === node ? main.message : `At ${stepping.titleOf(main.node)}: ${main.message}`);
  const title = stepping.titleOf(node);
  return (
    <Row
      kind={long_standing ? "long-standing" : (basis ?? "estimated")}
      name={<NodeButton node={node} stepping={stepping} />}
      remark={headline}
      title={detail}
      bar={effect === null && share === null ? undefined : bar}
      aside={long_standing && "long-standing: in earlier periods too"}
      figure={effect === null ? "" : signedAmount(effect)}
      share={share === null ? "" : signedShare(share)}
      basis={basis ?? "not sized"}
      detail={suspect === walk.suspects[0] && !long_standing && detail}
      below={slices && <SliceLine slices={slices} stepping={stepping} />}
    >
      {(segment || (hop && hasRows(hop))) && (
        <SampleButton node={segment?.node ?? node} segment={segment ?? undefined} stepping={stepping}>
          rows
        </SampleButton>
      )}
      <DifferingKeysButton suspect={suspect} stepping={stepping} />
      {hop && <StepInto cause={node} stepping={stepping} />}
      {(basis || detail) && (
        <QueriesButton
          walk={walk}
          only={({ causes }) => measured.some((each) => causes.includes(each.node))}
          label={`SQL for ${title}`}
        >
          SQL
        </QueriesButton>
      )}
    </Row>
  );
}

interface RowProps {
  kind: string;
  name: ReactNode;
  remark: ReactNode;
  title?: string;
  bar?: Bar;
  /** Words in the bar's place. */
  aside?: ReactNode;
  figure: string;
  share?: string;
  basis?: string;
  /** A line of its own, below. */
  detail?: ReactNode;
  below?: ReactNode;
  children?: ReactNode;
}

function Row(props: RowProps) {
  const { kind, name, remark, title, bar, aside, figure, share, basis, detail, below, children } = props;
  return (
    <li data-kind={kind}>
      <span className="row-name">{name}</span>
      <span className="row-remark" title={title}>
        {remark}
      </span>
      <span className="row-track">
        {bar && <span className="bar" style={{ left: `${100 * bar.left}%`, width: `${100 * bar.width}%` }} />}
        {aside}
      </span>
      <span className="row-figure">{figure}</span>
      <span className="row-share">{share}</span>
      <span className="row-basis">{basis}</span>
      <span className="row-actions">{children}</span>
      {detail && <span className="row-detail">{detail}</span>}
      {below}
    </li>
  );
}
