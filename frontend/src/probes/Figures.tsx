import { useState } from "react";
import type { Evidence, Health } from "../api/types";
import { Fact } from "../inspector/Fact";
import type { Stepping } from "../trace/useStepping";
import { Status } from "../ui/Status";
import { count } from "../ui/words";
import { FigureTrend } from "./HopFigure";
import { amount, change, percent } from "./numbers";
import { QueriesDialog, Unanswered } from "./Queries";
import { describeFigure, VERDICTS, type Verdict } from "./readings";
import { SampleButton } from "./Sample";
import type { Figure, HopProbe, Mix } from "./types";
import { useBisection } from "./useBisection";

const SHAPES: Record<Verdict, Health> = {
  first: "failed",
  departs: "warn",
  inherits: "warn",
  follows: "warn",
  usual: "ok",
  unknown: "unknown",
};
const STATISTICS: Record<Figure["statistic"], string> = {
  rows: "rows",
  "distinct-keys": "distinct",
  sum: "sum of",
  "null-share": "nulls in",
};

/** What the bisection measured at the selected hop. */
export function Figures({ stepping, sought }: { stepping: Stepping; sought?: Evidence }) {
  const { job, result } = useBisection(stepping.trace);
  const [listing, setListing] = useState(false);
  const { node } = stepping.selected;
  const { reading } = stepping.markOf(node);
  if (!job || !result || !reading) return null;
  const { probe, verdict, summary } = reading;
  const queries = job.queries.filter((query) => query.node === node).length;
  const unsaid = [...new Set(probe.errors)].filter((error) => !probe.summary.includes(error));
  return (
    <Fact label="Figures" sought={sought}>
      <p>
        <Status status={SHAPES[verdict]}>{VERDICTS[verdict]}</Status> {summary}
      </p>
      {unsaid.map((error) => (
        <Unanswered key={error} error={error} />
      ))}
      {probe.figures.length > 0 && <FigureTable probe={probe} />}
      {probe.segment && (
        <p>
          {probe.segment.message}{" "}
          <SampleButton node={node} segment={probe.segment} stepping={stepping}>
            Its rows
          </SampleButton>
        </p>
      )}
      {probe.mixes.map((mix) => (
        <MixTable key={mix.column} mix={mix} stepping={stepping} />
      ))}
      {queries > 0 && (
        <p className="faint small">
          {probe.period_column
            ? `By ${probe.period_column}, against the ${result.earlier} days before, allowing for the weekday. `
            : "The whole table as it is now, whatever the period. "}
          <button type="button" className="link" onClick={() => setListing(true)}>
            {count(queries, "query", "queries")}
          </button>
        </p>
      )}
      {listing && <QueriesDialog job={job} node={node} onClose={() => setListing(false)} />}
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
                  <td className="muted">{written(usual)}</td>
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
