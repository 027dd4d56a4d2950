/** Where things go. Nodes stand in columns, and data flows from left to right. */

import type { Size } from "./cards";

export interface Point {
  x: number;
  y: number;
}

/** `x` and `y` are the centre. */
export interface Box extends Point, Size {}

/** All that a layout depends on; small enough to send to a worker. */
export interface Sketch {
  nodes: ({ id: string; parent?: string } & Size)[];
  edges: { id: string; source: string; target: string; carriesValue: boolean }[];
  columnGap: number;
  rowGap: number;
}

export interface Layout {
  boxes: Map<string, Box>;
  /** Where room was left for each edge that crosses a column. */
  lanes: Map<string, Point[]>;
}

export interface Column {
  x: number;
  width: number;
  boxes: Box[];
}

export function columnsOf(boxes: Iterable<Box>): Column[] {
  const columns = new Map<number, Column>();
  for (const box of boxes) {
    const column = columns.get(box.x) ?? { x: box.x, width: 0, boxes: [] };
    column.width = Math.max(column.width, box.width);
    column.boxes.push(box);
    columns.set(box.x, column);
  }
  return [...columns.values()].sort((a, b) => a.x - b.x);
}

/** Room for an edge's label, where the edge runs past the outermost card. */
const LANE_HEIGHT = 24;

export function bounds({ boxes, lanes }: Layout): Box {
  const passing = [...lanes.values()].flat().map((point) => ({ ...point, width: 0, height: LANE_HEIGHT }));
  const all = [...boxes.values(), ...passing];
  const span = (centre: "x" | "y", size: "width" | "height") => {
    const low = Math.min(...all.map((box) => box[centre] - box[size] / 2));
    const high = Math.max(...all.map((box) => box[centre] + box[size] / 2));
    return [(low + high) / 2, high - low] as const;
  };
  const [[x, width], [y, height]] = [span("x", "width"), span("y", "height")];
  return { x, y, width, height };
}

/** The centre nearest to `y` at which something of this height clears the column's boxes. */
export function nearestFree(boxes: Box[], y: number, height: number, gap: number): number {
  const clearance = (box: Box) => (box.height + height) / 2 + gap;
  const places = [y, ...boxes.flatMap((box) => [box.y + clearance(box), box.y - clearance(box)])];
  const free = places.filter((place) =>
    boxes.every((box) => Math.abs(box.y - place) >= clearance(box) - 0.01),
  );
  return free.sort((a, b) => Math.abs(a - y) - Math.abs(b - y))[0] ?? y;
}

/**
 * Fits a changed picture into an earlier layout without moving anything.
 * Null where that cannot be done well: a card changed its height, or a new value edge would not run rightwards.
 */
export function growLayout(earlier: Layout, sketch: Sketch): Layout | null {
  const boxes = new Map<string, Box>();
  for (const { id, height } of sketch.nodes) {
    const box = earlier.boxes.get(id);
    if (box && box.height !== height) return null;
    if (box) boxes.set(id, box);
  }
  for (const node of sketch.nodes.filter(({ id }) => !boxes.has(id))) {
    const parent = boxes.get(node.parent ?? "");
    if (!parent) return null;
    const side = sketch.edges.some(({ source, target }) => source === node.id && target === node.parent)
      ? -1
      : 1;
    const columns = columnsOf(boxes.values());
    const neighbours = sketch.edges.flatMap(({ source, target }) => {
      const [near, far] = side < 0 ? [target, source] : [source, target];
      return (far === node.id && boxes.get(near)) || [];
    });
    const beyond = side * Math.max(side * parent.x, ...neighbours.map(({ x }) => side * x));
    const outward = side < 0 ? columns.toReversed() : columns;
    const last = outward.at(-1) ?? { ...parent, boxes: [] };
    const column = outward.find(({ x }) => side * x > side * beyond) ?? {
      x: last.x + side * (last.width / 2 + sketch.columnGap + node.width / 2),
      width: node.width,
      boxes: [],
    };
    const y = nearestFree(column.boxes, parent.y, node.height, sketch.rowGap);
    boxes.set(node.id, { x: column.x, y, width: column.width, height: node.height });
  }
  const isNew = (id: string) => !earlier.boxes.has(id);
  const x = (id: string) => boxes.get(id)?.x ?? 0;
  const awkward = sketch.edges.some(
    ({ source, target, carriesValue }) =>
      carriesValue && (isNew(source) || isNew(target)) && x(source) >= x(target),
  );
  return awkward ? null : { boxes, lanes: earlier.lanes };
}
