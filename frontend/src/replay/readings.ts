/** What a replay makes of each hop, as the list, the graph and the inspector all show it. */

import type { Suspect, Walk } from "../api/types";
import { briefAmount, change, percent, signedAmount, signedShare } from "../probes/numbers";
import type { Figure, HopProbe } from "../probes/types";
import { sinceReplay } from "./ReplayStamp";

export type Standing = HopProbe["standing"] | "possible";

export const STANDINGS: Record<Standing, string> = {
  origin: "a cause",
  possible: "possible cause",
  inherits: "inherits",
  usual: "cleared",
  unknown: "unknown",
};

export interface Reading {
  probe: HopProbe;
  standing: Standing;
  /** Its effect on the number, else a source's own figure. */
  figure: string;
}

/** Only a likely suspect is called a cause outright. */
export function standingOf({ node, standing }: HopProbe, { suspects }: Walk): Standing {
  const likely = suspects.some((suspect) => suspect.node === node && suspect.confident);
  return standing === "origin" && !likely ? "possible" : standing;
}

/** A replay that failed or is out of date marks no hop, since a mark has no room to say so. */
export function readingsOn(walk: Walk): Map<string, Reading> {
  const { replay, diagnosis, suspects } = walk;
  if (!replay || !diagnosis || replay.failed || sinceReplay(replay)) return new Map();
  function reading(probe: HopProbe): Reading {
    const suspect = suspects.find(({ node, long_standing }) => node === probe.node && !long_standing);
    const own = leadFigure(probe);
    return {
      probe,
      standing: standingOf(probe, walk),
      figure: (suspect && sizeOf(suspect)) || (own ? describeFigure(own, probe) : ""),
    };
  }
  return new Map(diagnosis.probes.map((probe) => [probe.node, reading(probe)]));
}

function sizeOf({ effect, share }: Suspect): string {
  if (typeof effect === "number") return signedAmount(effect);
  return typeof share === "number" ? signedShare(share) : "";
}

/** The one figure for a place with little room: one that departs, else the value's sum, else the rows. */
export function leadFigure({ figures }: HopProbe): Figure | undefined {
  const known = figures.filter(({ value }) => value !== null);
  return (
    known.find(({ departs }) => departs) ?? known.find(({ statistic }) => statistic === "sum") ?? known[0]
  );
}

export function describeFigure({ statistic, value, usual }: Figure, probe: HopProbe): string {
  if (value === null) return "";
  if (statistic === "null-share") return `${percent(value)} null`;
  const rows = probe.figures.find((each) => each.statistic === "rows")?.value ?? 0;
  if (statistic === "distinct-keys" && rows > value)
    return `${briefAmount(rows - value)} ${rows - value === 1 ? "repeat" : "repeats"}`;
  const noun = statistic === "rows" ? "row" : "key";
  const figure =
    statistic === "sum"
      ? `sum ${briefAmount(value)}`
      : `${briefAmount(value)} ${noun}${value === 1 ? "" : "s"}`;
  return `${figure} ${change(value, usual)}`.trim();
}
