import type { ChangeType, Effect, Health, Symptom } from "../api/types";

export const SYMPTOMS: Record<Symptom, string> = {
  "too-high": "too high",
  "too-low": "too low",
  empty: "empty",
  stale: "stale",
  unstable: "unstable",
  disagrees: "unlike another",
};

export const HEALTH: Record<Health, string> = {
  failed: "failed",
  warn: "warning",
  ok: "ok",
  unknown: "no evidence",
};

/** In the order in which they need attention. */
export const EFFECTS: Record<Effect, string> = {
  silent: "It runs, and its results can differ.",
  loud: "It raises an error.",
  blocked: "It keeps old data, or fails too.",
  unknown: "It may break; how is not known.",
};

interface ChangeWords {
  word: string;
  /** Completes "What if it ...". */
  supposed: string;
  target?: { label: string; hint: string };
}

export const CHANGES: Record<ChangeType, ChangeWords> = {
  rename: {
    word: "Rename",
    supposed: "is renamed",
    target: { label: "New name", hint: "a new name (optional)" },
  },
  drop: { word: "Drop", supposed: "is dropped" },
  retype: {
    word: "Retype",
    supposed: "is retyped",
    target: { label: "New type", hint: "a new type (optional)" },
  },
  meaning: { word: "Meaning", supposed: "changes its meaning" },
};

export function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${amount.toLocaleString("en")} ${amount === 1 ? noun : plural}`;
}
