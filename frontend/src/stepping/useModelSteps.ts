import { useSyncExternalStore } from "react";
import { isWalk, type NodeDetail, type Trace } from "../api/types";
import { useConnection } from "../probes/connection";
import { useProbe, useWalkAsked } from "../probes/jobs";
import type { Stepping } from "../trace/useStepping";

/** How a model's steps were asked for: by its own name, or by that of a cause that shows in it. */
interface Asked {
  node: string;
  statement?: string;
  is_cause?: boolean;
}

const opened = new Map<string, Asked>();
const listeners = new Set<() => void>();

const keyOf = (trace: Trace, node: string) => JSON.stringify([trace.node, trace.period.label, node]);

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** Shows that question's answer in the model's SQL pane, or none. */
export function showSteps(trace: Trace, model: string, asked?: Asked) {
  if (asked) opened.set(keyOf(trace, model), asked);
  else opened.delete(keyOf(trace, model));
  for (const listener of listeners) listener();
}

export type ModelStepper = ReturnType<typeof useModelSteps>;

/** The selected model's steps. The warehouse is asked only on a click. */
export function useModelSteps(stepping: Stepping, detail: NodeDetail) {
  const { trace, hop } = stepping;
  const node = stepping.selected.node;
  const asked = useSyncExternalStore(subscribe, () => opened.get(keyOf(trace, node)));
  const walk = useWalkAsked(trace);
  const probe = useProbe("steps", { ...walk, ...(asked?.is_cause ? asked : { node }) }, trace);
  const own = useProbe("steps", { ...walk, node }, trace);
  const isMade = hop !== undefined && !hop.ending && !detail.approximate;
  const result = asked && probe.result?.node === node ? probe.result : undefined;
  return {
    stepping,
    result,
    isOffered: useConnection().ready && isWalk(trace) && isMade,
    running: asked !== undefined && probe.running,
    error: asked && probe.error,
    /** With no statement, the one that really ran is taken. */
    run(statement?: string, fresh = false) {
      showSteps(trace, node, { node });
      void own.runWith({ statement, fresh }, async () => {});
    },
    cancel: probe.cancel,
    close: () => showSteps(trace, node),
  };
}
