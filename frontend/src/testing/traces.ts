/** Tiny traces for tests, from a parent for each hop. */

import type { Affected, Hop, Impact, Link, Trace, Walk } from "../api/types";
import { type Folds, listHops } from "../trace/folding";

export function hop(node: string, parent: string | null, rest: Partial<Hop> = {}): Hop {
  return {
    node,
    parent,
    title: node,
    kind: "table",
    context: "",
    layer: null,
    owners: [],
    tier: null,
    depth: 0,
    on_value_path: true,
    columns: [],
    value_columns: [],
    table_level: false,
    passes_through: false,
    holds: "",
    could_corrupt: [],
    highlights: [],
    blind_spots: [],
    out_of_date: "",
    ending: null,
    state: { status: "unknown", summary: "", freshness: "", checks: [], loads: [] },
    ...rest,
  };
}

export function link(source: string, target: string, rest: Partial<Link> = {}): Link {
  return {
    source,
    target,
    carries_value: true,
    table_level: false,
    confirmed_at: null,
    confirmed_by: "",
    origins: ["parsed"],
    columns: [],
    ...rest,
  };
}

function trace(hops: Hop[], links: Link[]) {
  const period = { label: "2024-03-21", start: "", end: "" };
  return { node: hops[0]?.node ?? "", column: null, period, as_of: null, caveats: [], hops, links };
}

export function walk(
  hops: Hop[],
  { links = [], suspects = [] }: { links?: Link[]; suspects?: string[] } = {},
): Walk {
  const toParents = hops.flatMap(({ node, parent, on_value_path, table_level }) =>
    parent ? link(node, parent, { carries_value: on_value_path, table_level }) : [],
  );
  return {
    ...trace(hops, [...toParents, ...links]),
    symptom: null,
    verdict: "",
    unchecked: [],
    leads: [],
    left_out: [],
    changes: [],
    comparison: null,
    path: "",
    replay: null,
    diagnosis: null,
    figures_withheld: false,
    judged_in: [],
    confirmed: null,
    other_names: {},
    suspects: suspects.map((node) => ({
      node,
      headline: "",
      later: false,
      effect: null,
      basis: null,
      share: null,
      long_standing: false,
      queries: [],
      confident: true,
      confirmed: false,
      ruled_out: false,
      evidence: [],
      inherited_by: [],
    })),
  };
}

export function affected(node: string, effect: Affected["effect"], rest: Partial<Affected> = {}): Affected {
  const brief = {
    node,
    title: node,
    kind: "table" as const,
    context: "",
    layer: null,
    owners: [],
    tier: null,
  };
  return {
    ...brief,
    effect,
    why: "",
    file: "",
    line: null,
    rendered: false,
    views: null,
    runs_on: "",
    ...rest,
  };
}

export function impact(hops: Hop[], rest: Partial<Impact> = {}): Impact {
  const links = hops.flatMap(({ node, parent }) => (parent ? link(parent, node) : []));
  return {
    ...trace(hops, links),
    change: null,
    to: "",
    affected: [],
    checks: [],
    blind_spots: [],
    rebuild_order: [],
    rebuild: [],
    selector: "",
    notify: [],
    ...rest,
  };
}

export function listed(of: Trace, folds: Partial<Folds> = {}, selected = of.node) {
  return listHops(of, { showRows: false, foldPassing: false, revealed: [], ...folds }, selected);
}

/** tile < fact < staging < orders makes the value; fact < stores < raw_stores decides rows. */
export const SHOP = [
  hop("tile", null),
  hop("fact", "tile"),
  hop("staging", "fact", { passes_through: true }),
  hop("orders", "staging", { ending: "production" }),
  hop("stores", "fact", { on_value_path: false }),
  hop("raw_stores", "stores", { on_value_path: false, ending: "production" }),
];

export function amended(hops: Hop[], node: string, change: Partial<Hop>): Hop[] {
  return hops.map((each) => (each.node === node ? { ...each, ...change } : each));
}
