/** Lays the usual figure and each effect along one axis, so that they add up to the value. */

export interface Bar {
  /** As shares of the axis. */
  left: number;
  width: number;
}

/** Each step begins where the one before it ended. The axis always holds zero. */
export function waterfall(steps: number[]): Bar[] {
  const ends = [0];
  for (const step of steps) ends.push((ends.at(-1) ?? 0) + step);
  const low = Math.min(...ends);
  const span = Math.max(...ends) - low || 1;
  return steps.map((step, index) => ({
    left: ((ends[index] ?? 0) + Math.min(step, 0) - low) / span,
    width: Math.abs(step) / span,
  }));
}

/** Whether the figure in the address is the one that the replay was given. The server parses it strictly. */
export function isSameAmount(text: string, figure: number | null | undefined): boolean {
  return Number(text.replace("−", "-").replace(/[,\s$€£¥]/g, "")) === figure;
}
