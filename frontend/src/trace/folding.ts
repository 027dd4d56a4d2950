/** Which hops the list shows, and how the keys move among them. */

import { type Hop, isWalk, type Trace } from "../api/types";

export interface Folds {
  showRows: boolean;
  foldPassing: boolean;
  /** Hops that the reader opened or stepped onto, the latest first. */
  revealed: string[];
}

export interface Listing {
  hops: Hop[];
  byNode: Map<string, Hop>;
  /** Hops that no fold may hide, the most wanted first. */
  pinned: string[];
  /** Pass-through hops that are folded away. */
  skipped: Set<string>;
  /** How many hops each fold governs. */
  rowsOnly: number;
  passing: number;
}

/** So many from the head of a blast radius are sure to be drawn. */
const LEADING_AFFECTED = 12;

export function listHops(trace: Trace, folds: Folds, selected: string): Listing {
  const byNode = new Map(trace.hops.map((hop) => [hop.node, hop]));
  const notable = notableIn(trace).map(({ node }) => node);
  const pinned = [selected, ...folds.revealed, ...notable].filter((node) => byNode.has(node));
  const withParents = (nodes: string[]) => new Set(nodes.flatMap((node) => trail(node, byNode)));

  // Where the value path comes to no end, as behind a count(*), the rows are the story.
  const rowsFold = isWalk(trace) && trace.hops.some((hop) => hop.on_value_path && hop.ending);
  const always = withParents(notable);
  const rowsOnly = rowsFold ? trace.hops.filter((hop) => !hop.on_value_path && !always.has(hop.node)) : [];
  const wanted = withParents(pinned);
  const hidden = new Set(
    folds.showRows ? [] : rowsOnly.map(({ node }) => node).filter((node) => !wanted.has(node)),
  );

  const parents = new Set(trace.hops.map(({ parent }) => parent));
  const passing = trace.hops
    .filter((hop) => hop.passes_through && parents.has(hop.node) && !hidden.has(hop.node))
    .map(({ node }) => node)
    .filter((node) => !notable.includes(node));
  const skipped = new Set(folds.foldPassing ? passing.filter((node) => !pinned.includes(node)) : []);

  return {
    hops: trace.hops.filter(({ node }) => !hidden.has(node) && !skipped.has(node)),
    byNode,
    pinned,
    skipped,
    rowsOnly: rowsOnly.length,
    passing: passing.length,
  };
}

function notableIn(trace: Trace): { node: string }[] {
  const start = trace.hops.slice(0, 1);
  if (!isWalk(trace)) return [...start, ...trace.affected.slice(0, LEADING_AFFECTED)];
  const forks = trace.hops.filter(
    ({ node, on_value_path }) => on_value_path && trace.comparison?.forks.includes(node),
  );
  return [
    ...start,
    ...trace.suspects,
    ...forks,
    ...trace.hops.filter(({ state }) => state.status === "failed"),
  ];
}

/** A hop and its parents, up to the start. */
export function trail(node: string, byNode: Map<string, Hop>): string[] {
  const nodes: string[] = [];
  for (let hop = byNode.get(node); hop; hop = byNode.get(hop.parent ?? "")) nodes.push(hop.node);
  return nodes;
}

/** The next hop towards the start that is not folded away. */
export function listedParent(hop: Hop, { byNode, skipped }: Listing): string | undefined {
  let parent = hop.parent;
  while (parent && skipped.has(parent)) parent = byNode.get(parent)?.parent ?? null;
  return parent ?? undefined;
}

/** The next hop away from the start: a child, or else a neighbour that was first reached another way. */
export function listedChild(hop: Hop, listing: Listing, trace: Trace): string | undefined {
  const beyond = new Set(
    trace.links.flatMap(({ source, target }) => {
      const [near, far] = isWalk(trace) ? [target, source] : [source, target];
      return near === hop.node && far !== near ? far : [];
    }),
  );
  const child = listing.hops.find((each) => listedParent(each, listing) === hop.node);
  return (child ?? listing.hops.find(({ node }) => beyond.has(node)))?.node;
}

export interface Indent {
  level: number;
  /** The first hop of a branch. */
  branches: boolean;
}

/** A chain stays flush like a call stack; only a fork indents. Each section of the list starts afresh. */
export function indents(hops: Hop[], listing: Listing): Map<string, Indent> {
  const children = new Map<string | undefined, number>();
  for (const hop of hops) {
    const parent = listedParent(hop, listing);
    children.set(parent, (children.get(parent) ?? 0) + 1);
  }
  const found = new Map<string, Indent>();
  for (const hop of hops) {
    const parent = listedParent(hop, listing);
    const above = found.get(parent ?? "");
    const branches = above !== undefined && (children.get(parent) ?? 0) > 1;
    found.set(hop.node, { level: (above?.level ?? 0) + Number(branches), branches });
  }
  return found;
}
