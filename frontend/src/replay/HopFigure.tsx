import "./hops.css";
import type { Figure } from "../probes/types";
import { Sparkline } from "../ui/Sparkline";
import { leadFigure, type Reading, STANDINGS } from "./readings";

/** A null share is drawn against at least this range, and a count or a sum against its usual size. */
const LEAST_SHARE = 0.1;

export function FigureTrend({ figure: { series, statistic, usual } }: { figure: Figure }) {
  if (series.length < 2) return null;
  const least = statistic === "null-share" ? LEAST_SHARE : Math.abs(usual ?? 0) / 2;
  // Days before the table's first row are no part of its history.
  const begins = statistic === "null-share" ? 0 : Math.max(0, series.findIndex(Boolean));
  const values = series.map((value, index) => (index < begins ? null : value));
  return <Sparkline values={values} least={least} label="The period, after the earlier ones" />;
}

/** A hop's line in the list. */
export function HopFigure({ reading: { probe, standing, figure } }: { reading: Reading }) {
  const own = leadFigure(probe);
  return (
    <span className="hop-figure" data-standing={standing} title={probe.summary}>
      <span>{STANDINGS[standing]}</span>
      {figure && <span className="clip">{figure}</span>}
      {own && <FigureTrend figure={own} />}
    </span>
  );
}

/** It sits on a card's lower edge, or in a low card's second line, so that no card changes its size. */
export function CardFigure({ reading: { standing, figure } }: { reading: Reading }) {
  return (
    <span className="card-figure clip" data-standing={standing}>
      {[STANDINGS[standing], standing === "origin" && figure].filter(Boolean).join(" · ")}
    </span>
  );
}
