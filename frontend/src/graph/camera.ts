import type { Size } from "./cards";
import type { Box, Point } from "./layout";

/** Below this a card's title is under 9 pixels high. */
export const READABLE_ZOOM = 0.72;
export const LEAST_ZOOM = 0.1;
const LARGEST_FIT = 1.1;
export const MARGIN = 14;

const SIZES = { x: "width", y: "height" } as const;
type Axis = keyof typeof SIZES;

export interface Camera {
  zoom: number;
  pan: Point;
}

function fitZoom(all: Size, view: Size, least: number): number {
  const across = (view.width - 2 * MARGIN) / all.width;
  const whole = Math.min(across, (view.height - 2 * MARGIN) / all.height);
  if (whole >= least || least === LEAST_ZOOM) return Math.min(Math.max(whole, least), LARGEST_FIT);
  // A picture that is cut off anyway gains little from small print.
  return across >= least ? Math.min(across, 1) : 1;
}

/** The whole picture if it can be read so; otherwise as much as fits around the focus. */
export function frame(all: Box, focus: Box, view: Size, least = READABLE_ZOOM): Camera {
  const zoom = fitZoom(all, view, least);
  return { zoom, pan: { x: panTo("x", zoom, all, focus, view), y: panTo("y", zoom, all, focus, view) } };
}

/** Leaves the camera alone while the focus is in view, and otherwise brings it towards the middle. */
export function follow({ zoom, pan }: Camera, all: Box, focus: Box, view: Size): Camera {
  const along = (axis: Axis) => {
    const half = view[SIZES[axis]] / 2;
    const reach = Math.abs(focus[axis] * zoom + pan[axis] - half) + (focus[SIZES[axis]] * zoom) / 2;
    return reach <= half - MARGIN / 2 ? pan[axis] : panTo(axis, zoom, all, focus, view);
  };
  return { zoom, pan: { x: along("x"), y: along("y") } };
}

export type Side = "left" | "right" | "top" | "bottom";

/** For each box that is not wholly in view, a side on which it is cut off. */
export function cutOff(boxes: Iterable<Box>, { zoom, pan }: Camera, view: Size): Side[] {
  return [...boxes].flatMap(({ x, y, width, height }): Side | [] => {
    if ((x - width / 2) * zoom + pan.x < 0) return "left";
    if ((x + width / 2) * zoom + pan.x > view.width) return "right";
    if ((y - height / 2) * zoom + pan.y < 0) return "top";
    return (y + height / 2) * zoom + pan.y > view.height ? "bottom" : [];
  });
}

/** Centres the focus as far as that shows no empty space beyond the picture's edge. */
function panTo(axis: Axis, zoom: number, all: Box, focus: Box, view: Size): number {
  const size = SIZES[axis];
  const slack = Math.max(0, (all[size] - (view[size] - 2 * MARGIN) / zoom) / 2);
  return view[size] / 2 - Math.min(Math.max(focus[axis], all[axis] - slack), all[axis] + slack) * zoom;
}
