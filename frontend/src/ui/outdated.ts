import { createContext, use, useEffect, useEffectEvent, useState } from "react";

/** True while the answer on show is about to be replaced by the one that was asked for. */
export const Outdated = createContext(false);

/**
 * Holds an export back until its answer has come. Disabling the button would lose the click that, by leaving
 * a field, asks the new question.
 */
export function useWhenCurrent(action: () => void): [run: () => void, waiting: boolean] {
  const outdated = use(Outdated);
  const [waiting, setWaiting] = useState(false);
  const act = useEffectEvent(action);
  useEffect(() => {
    if (!waiting || outdated) return;
    setWaiting(false);
    act();
  }, [waiting, outdated]);
  return [outdated ? () => setWaiting(true) : action, waiting];
}
