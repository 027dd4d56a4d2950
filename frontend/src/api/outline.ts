/** A large walk first comes in short. This gives it the shape of a whole one. */

import type { Hop, HopOutline, Link, Walk, WalkOutline } from "./types";

export function fromOutline({ walk, hops, links }: WalkOutline): Walk {
  if (hops.length === 0) return walk;
  const nodeAt = (place: number) => hops[place]?.node ?? "";
  const fullHops = new Map(walk.hops.map((hop) => [hop.node, hop]));
  const fullLinks = new Map(walk.links.map((link) => [`${link.source}\n${link.target}`, link]));
  return {
    ...walk,
    hops: hops.map((hop) => fullHops.get(hop.node) ?? outlinedHop(hop, nodeAt)),
    links: links.map(({ carries_value = false, table_level = false, ...ends }): Link => {
      const [source, target] = [nodeAt(ends.source), nodeAt(ends.target)];
      const rest = { origins: [], columns: [], confirmed_at: null, confirmed_by: "" };
      return fullLinks.get(`${source}\n${target}`) ?? { source, target, carries_value, table_level, ...rest };
    }),
  };
}

function outlinedHop(outline: HopOutline, nodeAt: (place: number) => string): Hop {
  const { status, summary, parent, has_blind_spots, columns = [], value_columns, ...rest } = outline;
  return {
    ...rest,
    outlined: true,
    parent: typeof parent === "number" ? nodeAt(parent) : null,
    on_value_path: rest.on_value_path ?? false,
    columns,
    value_columns: value_columns ?? columns,
    table_level: rest.table_level ?? false,
    passes_through: rest.passes_through ?? false,
    out_of_date: rest.out_of_date ?? "",
    ending: rest.ending ?? null,
    state: { status, summary, freshness: "", checks: [], loads: [] },
    blind_spots: has_blind_spots ? ["Not all of it could be traced."] : [],
    holds: "",
    could_corrupt: [],
    highlights: [],
  };
}
