import type { Evidence, Health, Walk } from "../api/types";
import { Fact } from "../inspector/Fact";
import { amount, change, percent, roughAmount } from "../probes/numbers";
import { Unanswered } from "../probes/Queries";
import { SampleButton } from "../probes/Sample";
import type { Figure, HopProbe, Mix } from "../probes/types";
import type { Stepping } from "../trace/useStepping";
import { Sentence } from "../ui/Name";
import { Status } from "../ui/Status";
import { FigureTrend } from "./HopFigure";
import { QueriesButton } from "./QueriesButton";
import { sinceReplay } from "./ReplayStamp";
import { describeFigure, STANDINGS, type Standing, standingOf } from "./readings";

const SHAPES: Record<Standing, Health> = {
  origin: "failed",
  possible: "warn",
  inherits: "warn",
  usual: "ok",
  unknown: "unknown",
};
const STATISTICS: Record<Figure["statistic"], string> = {
  rows: "rows",
  "distinct-keys": "distinct",
  sum: "sum of",
  "null-share": "nulls in",
};

/** What the replay found at the selected hop. Only a source has figures of its own. */
export function Figures({ walk, stepping, sought }: { walk: Walk; stepping: Stepping; sought?: Evidence }) {
  const { node } = stepping.selected;
  const { replay, diagnosis } = walk;
  const probe = diagnosis?.probes.find((each) => each.node === node);
  if (!replay || !diagnosis || !probe) return null;
  const standing = standingOf(probe, walk);
  const { summary, segment, figures, mixes } = probe;
  const unsaid = [...new Set(probe.errors)].filter((error) => !summary.includes(error));
  const outdated = sinceReplay(replay);
  return (
    <Fact label="Replayed" sought={sought}>
      <p>
        <Status status={outdated ? "unknown" : SHAPES[standing]}>
          {outdated ? "out of date" : STANDINGS[standing]}
        </Status>{" "}
        <Sentence>{summary}</Sentence>{" "}
        <QueriesButton walk={walk} only={({ hops, causes }) => [...hops, ...causes].includes(node)}>
          Queries
        </QueriesButton>
      </p>
      {unsaid.map((error) =>
        standing === "unknown" ? (
          <pre key={error} className="verbatim" role="alert">
            {error}
          </pre>
        ) : (
          <Unanswered key={error} error={error} />
        ),
      )}
      {figures.length > 0 && <FigureTable probe={probe} />}
      {segment && (
        <p>
          {segment.message}{" "}
          {stepping.listing.byNode.has(segment.node) && (
            <SampleButton node={segment.node} segment={segment} stepping={stepping}>
              Its rows
            </SampleButton>
          )}
        </p>
      )}
      {mixes.map((mix) => (
        <MixTable key={mix.column} mix={mix} stepping={stepping} />
      ))}
      {figures.length > 0 && (
        <p className="faint small">
          {probe.period_column
            ? `By ${probe.period_column}, against up to ${diagnosis.earlier} earlier periods.`
            : "The whole table as it is now, whatever the period."}
        </p>
      )}
    </Fact>
  );
}

function FigureTable({ probe }: { probe: HopProbe }) {
  const dated = probe.period_column !== "";
  return (
    <table className="figure-table" aria-label="Totals">
      <thead>
        <tr>
          <td />
          <th>{dated ? "Period" : "Now"}</th>
          {dated && <th>Usual</th>}
          {dated && <td colSpan={2} />}
        </tr>
      </thead>
      <tbody>
        {probe.figures.map((figure) => {
          const { statistic, column, value, usual, departs } = figure;
          const repeats = statistic === "distinct-keys" && departs;
          const isShare = statistic === "null-share";
          const written = (number: number | null) =>
            number === null ? "–" : (isShare ? percent : amount)(number);
          return (
            <tr key={`${statistic} ${column}`} data-departs={departs}>
              <th scope="row">
                {STATISTICS[statistic]} <span className="mono">{column}</span>
                {departs && <span className="unseen"> departs</span>}
              </th>
              <td>{written(value)}</td>
              {dated && (
                <>
                  <td className="muted">{usual === null || isShare ? written(usual) : roughAmount(usual)}</td>
                  <td>{repeats ? describeFigure(figure, probe) : !isShare && change(value, usual)}</td>
                  <td>
                    <FigureTrend figure={figure} />
                  </td>
                </>
              )}
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}

function MixTable({ mix: { column, shares, departs }, stepping }: { mix: Mix; stepping: Stepping }) {
  const dated = shares.some(({ usual_share }) => usual_share !== null);
  return (
    <details className="fold" open={departs}>
      <summary>
        Mix of <span className="mono">{column}</span> {departs && <span className="tag warn">departs</span>}
      </summary>
      <table className="figure-table" aria-label={`Mix of ${column}`}>
        <thead>
          <tr>
            <td />
            <th>Rows</th>
            <th>Share</th>
            {dated && <th>Usual</th>}
          </tr>
        </thead>
        <tbody>
          {shares.map(({ value, rows, share, usual_share }) => (
            <tr key={JSON.stringify(value)}>
              <th scope="row">
                <SampleButton node={stepping.selected.node} segment={{ column, value }} stepping={stepping}>
                  {value === null ? "(null)" : value || "(empty)"}
                </SampleButton>
              </th>
              <td>{amount(rows)}</td>
              <td>{percent(share)}</td>
              {dated && <td className="muted">{percent(usual_share ?? 0)}</td>}
            </tr>
          ))}
        </tbody>
      </table>
    </details>
  );
}
