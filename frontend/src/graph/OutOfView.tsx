import { useSyncExternalStore } from "react";
import type { Stage } from "./Stage";

/** A large picture keeps a readable zoom, so this says that there is more of it. */
export function OutOfView({ stage }: { stage: Stage }) {
  const hidden = useSyncExternalStore(stage.subscribe, () => stage.hidden);
  if (hidden === 0) return null;
  return (
    <button type="button" className="button slim out-of-view" onClick={() => stage.showAll()}>
      <span className="muted">{hidden.toLocaleString("en")} out of view</span> Show all
    </button>
  );
}
