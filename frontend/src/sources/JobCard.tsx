import { isActive } from "../api/queries";
import type { Health, Job } from "../api/types";
import { Moment } from "../ui/Moment";
import { Status } from "../ui/Status";
import { count } from "../ui/words";
import { HeldUpload } from "./HeldUpload";
import { IngestSummary } from "./IngestSummary";

export function JobCard({ job, open }: { job: Job; open: boolean }) {
  const [status, word] = outcome(job);
  return (
    <details className="job card" open={open || isActive(job)}>
      <summary>
        <strong className="clip">{job.name}</strong>
        <Status status={status}>{word}</Status>
        {job.summary?.held === false && job.summary.ended.length > 0 && (
          <span>{count(job.summary.ended.length, "node")} ended</span>
        )}
        <span className="muted">
          <Moment at={job.created_at} />
        </span>
      </summary>
      <div className="job-body">
        {isActive(job) && (
          <label className="job-progress">
            <span className="muted">
              {job.step || "Waiting for a worker"}
              {job.total ? `: ${job.done} of ${job.total}` : ""}
            </span>
            <progress value={job.total ? job.done : undefined} max={job.total || undefined} />
          </label>
        )}
        {job.summary?.hold ? (
          <HeldUpload job={job.id} hold={job.summary.hold} ending={job.summary.ended} />
        ) : (
          job.error && <pre className="verbatim failed">{job.error}</pre>
        )}
        {job.summary && <IngestSummary summary={job.summary} />}
      </div>
    </details>
  );
}

function outcome(job: Job): [Health, string] {
  if (job.summary?.held) return ["warn", "held"];
  if (job.status === "failed") return ["failed", "failed"];
  if (isActive(job)) return ["unknown", job.status];
  return job.summary?.untraced.length || job.summary?.problems.length
    ? ["warn", "done, with gaps"]
    : ["ok", "done"];
}
