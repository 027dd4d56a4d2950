import { useEffect, useMemo, useRef, useState } from "react";
import { completeWalk, nodeQuery, queryClient } from "../api/queries";
import { type Evidence, type Hop, isWalk, type Trace } from "../api/types";
import { amend, currentRoute, useRoute } from "../app/navigation";
import { useKeys } from "../app/useKeys";
import { buildPicture } from "../graph/picture";
import { steppingOrder } from "../impact/sections";
import { type Folds, listedChild, listedParent, listHops } from "./folding";
import { marksOn } from "./marks";

export type Stepping = ReturnType<typeof useStepping>;

/**
 * The selection and the folds, which the three panes share. `onOpen` hears of a choice that the reader
 * wants to see the details of.
 */
export function useStepping(trace: Trace, start: Hop, onOpen: () => void) {
  const { hop: linked = "", list, effect } = useRoute();
  const wanted = (isWalk(trace) && trace.other_names?.[linked]) || linked;
  const [folds, setFolds] = useState<Folds>({ showRows: false, foldPassing: false, revealed: [] });
  const [sought, setSought] = useState<Evidence>();
  // A list that scrolled on a click would move what was clicked from under the pointer.
  const clicked = useRef(false);
  const affected = useMemo(
    () => new Map(isWalk(trace) ? [] : trace.affected.map((each) => [each.node, each])),
    [trace],
  );
  const markOf = useMemo(() => marksOn(trace, affected), [trace, affected]);

  // A large blast radius lists more than it has hops for.
  const selected = trace.hops.find(({ node }) => node === wanted) ?? affected.get(wanted) ?? start;
  const listing = useMemo(() => listHops(trace, folds, selected.node), [trace, folds, selected]);
  const picture = useMemo(() => buildPicture(trace, listing), [trace, listing]);
  const listed = useMemo(
    () => (isWalk(trace) ? undefined : steppingOrder(trace, { list, effect })),
    [trace, list, effect],
  );
  const order = listed ?? listing.hops.map(({ node }) => node);
  const suspects = isWalk(trace) ? trace.suspects.map(({ node }) => node) : [];

  const briefOf = (node: string) => listing.byNode.get(node) ?? affected.get(node);
  const titleOf = (node: string) => briefOf(node)?.title ?? node;

  function reveal(nodes: string[]) {
    setFolds((now) => ({ ...now, revealed: [...new Set([...nodes, ...now.revealed])] }));
  }
  function select(node: string | undefined) {
    if (!node) return;
    if (!picture.nodes.some(({ id }) => id === node)) reveal([node]);
    setSought(undefined);
    clicked.current = false;
    amend({ hop: node === start.node ? undefined : node }, "replace");
  }
  function open(node: string) {
    select(node);
    clicked.current = true;
    onOpen();
  }
  function seek(evidence: Evidence) {
    open(evidence.node);
    // A copy, so that asking twice shows it twice.
    setSought({ ...evidence });
  }
  function toggle(fold: "showRows" | "foldPassing") {
    setFolds((now) => ({ ...now, [fold]: !now[fold], revealed: [] }));
  }

  function neighbours(node: string) {
    const [index, hop] = [order.indexOf(node), listing.byNode.get(node)];
    const [parent, child] = hop ? [listedParent(hop, listing), listedChild(hop, listing, trace)] : [];
    return {
      next: order[index + 1],
      previous: order[Math.max(index - 1, 0)],
      upstream: isWalk(trace) ? child : parent,
      downstream: isWalk(trace) ? parent : child,
      suspect: suspects[(suspects.indexOf(node) + 1) % suspects.length],
    };
  }
  // From the address, because a held key repeats faster than the page renders.
  const step = (way: keyof ReturnType<typeof neighbours>) => () =>
    select(neighbours((briefOf(currentRoute().hop ?? "") ?? start).node)[way]);

  useKeys({
    ArrowDown: step("next"),
    j: step("next"),
    ArrowUp: step("previous"),
    k: step("previous"),
    ArrowLeft: step("upstream"),
    ArrowRight: step("downstream"),
    s: step("suspect"),
    Home: () => select(start.node),
    r: () => toggle("showRows"),
    t: () => toggle("foldPassing"),
  });

  const prefetch = (node: string) =>
    void queryClient.prefetchQuery(nodeQuery(affected.get(node)?.runs_on || node, trace));
  useEffect(() => {
    if (listing.byNode.get(selected.node)?.outlined) completeWalk();
    for (const node of Object.values(neighbours(selected.node))) if (node) prefetch(node);
  });

  const view = {
    trace,
    selected,
    hop: listing.byNode.get(selected.node),
    folds,
    listing,
    picture,
    affected,
    clicked,
  };
  const actions = { select, open, seek, reveal, toggle, prefetch, step };
  return {
    ...view,
    ...actions,
    sought: sought?.node === selected.node ? sought : undefined,
    markOf,
    briefOf,
    titleOf,
  };
}
