import type { Evidence, Walk } from "../api/types";
import { NodeButton } from "../trace/NodeButton";
import type { Stepping } from "../trace/useStepping";
import { Sentence } from "../ui/Name";

const LEADS_TO: Record<Evidence["kind"], string> = {
  check: "check",
  load: "load",
  change: "diff",
  hazard: "hazard",
  probe: "replay",
};

/** Why this hop is a suspect, or whose trouble it shows. */
export function Suspicion({ walk: { suspects, diagnosis }, stepping }: { walk: Walk; stepping: Stepping }) {
  const { selected, titleOf, seek } = stepping;
  const rank = suspects.findIndex(({ node }) => node === selected.node);
  const suspect = suspects[rank];
  if (!suspect) {
    const origin = suspects.find(({ inherited_by }) => inherited_by.includes(selected.node));
    if (!origin) return null;
    return (
      <p className="banner">
        Its trouble may come from <NodeButton node={origin.node} stepping={stepping} />, upstream.
      </p>
    );
  }
  const leadsTo = ({ kind, node }: Evidence) =>
    kind === "probe" && !diagnosis?.probes.some((probe) => probe.node === node) ? "hop" : LEADS_TO[kind];
  const unmentioned = suspect.inherited_by.filter(
    (node) => !suspect.evidence.some((each) => each.node === node),
  );
  return (
    <section className="banner suspicion" aria-label="Evidence" data-confident={suspect.confident}>
      <h3>
        {suspect.confirmed ? "Confirmed cause" : suspect.ruled_out ? "Ruled out" : `Suspect ${rank + 1}`}:{" "}
        {suspect.headline}
      </h3>
      <ul>
        {suspect.evidence.map((evidence) => (
          <li key={`${evidence.node} ${evidence.message}`}>
            <button type="button" onClick={() => seek(evidence)}>
              <Sentence>{evidence.message}</Sentence>{" "}
              <span className="link line-link">{leadsTo(evidence)} ›</span>
            </button>
          </li>
        ))}
      </ul>
      {unmentioned.length > 0 && (
        <p className="muted">It would also explain {unmentioned.map(titleOf).join(", ")}.</p>
      )}
    </section>
  );
}
