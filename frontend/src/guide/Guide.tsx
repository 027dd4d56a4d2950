import "./guide.css";
import { X } from "lucide-react";
import { useOverview } from "../api/queries";
import { navigate, useRoute } from "../app/navigation";
import { useKeys } from "../app/useKeys";
import { type Progress, setProgress, useProgress } from "./progress";

/** The demo's case in hand, a step at a time. */
export function Guide() {
  const progress = useProgress();
  const { page } = useRoute();
  return progress && (page === "trace" || page === "incident") ? <Step {...progress} /> : null;
}

function Step({ title, step }: Progress) {
  const steps = useOverview().data?.cases.find((each) => each.title === title)?.steps ?? [];
  const present = steps[step];
  const last = step === steps.length - 1;
  function next() {
    setProgress(last ? undefined : { title, step: step + 1 });
    if (last) navigate({ page: "home", ref: "", direction: "back" });
  }
  useKeys(present ? { n: next } : {});
  if (!present) return null;
  return (
    <aside className="guide" aria-label="Guide">
      <div aria-live="polite">
        <p className="eyebrow">
          {title} · {step + 1} of {steps.length}
        </p>
        <p>
          <strong>{present.action}</strong> {present.shows}
        </p>
      </div>
      <div className="chips">
        <button
          type="button"
          className="button"
          disabled={step === 0}
          onClick={() => setProgress({ title, step: step - 1 })}
        >
          Back
        </button>
        <button type="button" className="button primary" title="Shortcut: n" onClick={next}>
          {last ? "Done" : "Next"}
        </button>
        <button
          type="button"
          className="button quiet"
          title="Close the guide"
          onClick={() => setProgress(undefined)}
        >
          <X />
        </button>
      </div>
    </aside>
  );
}
