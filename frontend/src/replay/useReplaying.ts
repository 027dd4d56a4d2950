import { queryClient } from "../api/queries";
import type { Walk } from "../api/types";
import { useRoute } from "../app/navigation";
import { useProbe, useWalkAsked } from "../probes/jobs";

const CARRY_A_REPLAY = ["trace", "incidents", "dashboard"];

export type Replaying = ReturnType<typeof useReplaying>;

/** Runs a replay. Its result is not read from the job: it comes with the walk, as it does for everyone else. */
export function useReplaying(walk: Walk) {
  const { symptom, expected } = useRoute();
  const { job, error, running, runWith, cancel } = useProbe("bisect", useWalkAsked(walk), walk);
  const refresh = () =>
    Promise.all(CARRY_A_REPLAY.map((key) => queryClient.invalidateQueries({ queryKey: [key] })));
  const superseded = job && walk.replay && Date.parse(walk.replay.at) > Date.parse(job.created_at);
  const cancelled = job?.status === "cancelled";
  return {
    job,
    running,
    cancel,
    cancelled: cancelled && !running && !superseded,
    failure: running || cancelled || superseded ? "" : error || job?.error || "",
    run: () => runWith({ symptom, expected: expected?.trim() || undefined }, refresh),
  };
}
