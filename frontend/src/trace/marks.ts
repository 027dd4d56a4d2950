/** What an answer makes of each hop, as the list and the graph both show it. */

import { type Affected, type Effect, isWalk, type Trace } from "../api/types";
import { type Reading, readingsOn } from "../replay/readings";

/** Only so many are badged and listed at first: a mark on every hop would point at none. */
export const LEADING_SUSPECTS = 3;

export interface Mark {
  /** Among the leading suspects; 0 where it is none. */
  rank: number;
  /** Its place in the comparison with another number. */
  compared?: "fork" | "shared";
  /** Under the supposed change, where there is one. */
  effect?: Effect | "changed" | "not affected";
  /** What a replay made of it. */
  reading?: Reading;
}

export function marksOn(trace: Trace, affected: Map<string, Affected>): (node: string) => Mark {
  if (!isWalk(trace)) {
    if (!trace.change) return () => ({ rank: 0 });
    return (node) => ({
      rank: 0,
      effect: affected.get(node)?.effect ?? (node === trace.node ? "changed" : "not affected"),
    });
  }
  const leading = trace.suspects.slice(0, LEADING_SUSPECTS).map(({ node }) => node);
  const [forks, shared] = [new Set(trace.comparison?.forks), new Set(trace.comparison?.shared)];
  const readings = readingsOn(trace);
  return (node) => ({
    reading: readings.get(node),
    rank: leading.indexOf(node) + 1,
    compared: forks.has(node) ? "fork" : shared.has(node) ? "shared" : undefined,
  });
}
