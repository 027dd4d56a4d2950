/** Probes are kept out of the query cache, whose refetching would run them when nobody asked. */

import { useEffect, useEffectEvent, useSyncExternalStore } from "react";
import { api, unwrap } from "../api/client";
import type { Trace } from "../api/types";
import { useRoute } from "../app/navigation";
import { useConnection } from "./connection";
import type { ProbeJob, Requests } from "./types";

const POLL_MS = { first: 100, longest: 1000 };
const MOST_KEPT = 100;

interface Progress {
  running: boolean;
  job?: ProbeJob;
  /** Why it ended with no result. */
  error?: string;
}

const kept = new Map<string, Progress>();
/** The keys of probes that the user has asked to stop. */
const unwanted = new Set<string>();
const listeners = new Set<() => void>();

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

function report(key: string, progress: Progress) {
  kept.delete(key);
  kept.set(key, progress);
  for (const old of [...kept.keys()].slice(0, -MOST_KEPT)) kept.delete(old);
  for (const listener of listeners) listener();
}

async function follow(key: string, kind: keyof Requests, body: object, atEnd?: () => Promise<unknown>) {
  if (kept.get(key)?.running) return;
  unwanted.delete(key);
  report(key, { running: true });
  try {
    // `useProbe` has matched the body to its kind.
    let job = await unwrap(api.POST(`/api/probes/${kind}`, { body: body as never }));
    for (let wait = POLL_MS.first; !job.finished_at; wait = Math.min(wait * 1.3, POLL_MS.longest)) {
      report(key, { running: true, job });
      await new Promise((resolve) => setTimeout(resolve, wait));
      const params = { path: { id: job.id } };
      job = await unwrap(
        unwanted.has(key)
          ? api.POST("/api/probes/{id}/cancel", { params })
          : api.GET("/api/probes/{id}", { params }),
      );
    }
    await atEnd?.();
    const stopped = job.status === "cancelled" ? "It was cancelled." : "It left no result.";
    report(key, { running: false, job, error: job[kind] ? undefined : job.error || stopped });
  } catch (error) {
    report(key, { running: false, error: (error as Error).message });
  }
}

/** The walk or dashboard on show. An answer belongs to its period, which can move when a request names none. */
type Shown = Pick<Trace, "period"> | undefined;

/** One question to the warehouse, with its last answer in this tab. Only `run` and `again` ask it. */
export function useProbe<Kind extends keyof Requests>(kind: Kind, request: Requests[Kind], shown: Shown) {
  const body = { ...request, warehouse: useConnection().name };
  const key = JSON.stringify([kind, body, shown?.period.label]);
  const progress = useSyncExternalStore(subscribe, () => kept.get(key));
  return {
    key,
    job: progress?.job,
    running: progress?.running ?? false,
    error: progress?.error,
    result: progress?.job?.[kind] ?? undefined,
    run: () => follow(key, kind, body),
    /** `details` do not make it another question. `atEnd` is awaited before the probe counts as ended. */
    runWith: (details: Partial<Requests[Kind]>, atEnd: () => Promise<unknown>) =>
      follow(key, kind, { ...body, ...details }, atEnd),
    cancel: () => void unwanted.add(key),
    again: () => follow(key, kind, { ...body, fresh: true }),
  };
}

/** For a view that the user opened in order to see this answer. */
export function useProbeAtOnce<Kind extends keyof Requests>(
  kind: Kind,
  request: Requests[Kind],
  shown: Shown,
) {
  const probe = useProbe(kind, request, shown);
  const run = useEffectEvent(probe.run);
  useEffect(() => {
    if (probe.key) void run();
  }, [probe.key]);
  return probe;
}

/** Names the walk as its address does: with no period it shows today's SQL, and with one, that period's. */
export function useWalkAsked(trace: Trace) {
  const { ref, period, asOf } = useRoute();
  return { ref, period: period && trace.period.label, as_of: asOf };
}
