/** What a node's card says, and the size that this takes. The figures match graph.css. */

import type { Hop } from "../api/types";
import { doubtAbout, tellingColumns } from "../trace/labels";
import { nameLines, widthOf } from "../ui/nameLines";
import { count, HEALTH } from "../ui/words";
import type { Group, Picture, PictureNode } from "./picture";

/** Past this many nodes, in all or at one distance from the start, cards are low and wide. */
const MOST_TALL_CARDS = 18;
const MOST_TALL_ABREAST = 6;
const COLUMN_LINES = 2;
const TITLE_LINES = 4;
const WIDEST = { tall: 172, dense: 250 };
const LINE = 15;
const PADDING = 20;
const ICON = 18;
/** Mean widths of a character. */
const CHAR = { title: 7, small: 5.7, mono: 6.8 };

export interface Size {
  width: number;
  height: number;
}

export function isDense({ nodes }: Picture): boolean {
  const depths = nodes.flatMap(({ hop }) => (hop ? [hop.depth] : []));
  const crowded = (depth: number) => depths.filter((each) => each === depth).length > MOST_TALL_ABREAST;
  return depths.length > MOST_TALL_CARDS || depths.some(crowded);
}

export interface ColumnLine {
  text: string;
  /** How many more are on the path than the card names. */
  more: number;
}

export function columnLines(hop: Hop, dense: boolean): ColumnLine[] {
  // A low card has no room on its edge, so a doubt takes the column's place.
  if (dense && doubtAbout(hop)) return [];
  if (hop.table_level) return [{ text: "any column", more: 0 }];
  const columns = tellingColumns(hop);
  const named = columns.slice(0, dense ? 1 : COLUMN_LINES);
  return named.map((text, index) => ({
    text,
    more: index === named.length - 1 ? columns.length - named.length : 0,
  }));
}

const widest = (dense: boolean) => (dense ? WIDEST.dense : WIDEST.tall);

export function titleLines({ title }: Hop, dense: boolean): string[] {
  return nameLines(title, (widest(dense) - PADDING - ICON) / CHAR.title, TITLE_LINES);
}

export function groupLabel({ reason, members }: Group): string {
  if (reason === "rows") return count(members.length, "rows-only hop");
  return `${members.length.toLocaleString("en")} more`;
}

export function cardSize({ hop, group }: PictureNode, dense: boolean): Size {
  if (!hop) return { width: Math.ceil(groupLabel(group).length * CHAR.small + ICON + PADDING), height: 22 };
  const lines = columnLines(hop, dense);
  const named = titleLines(hop, dense);
  const title = ICON + Math.max(0, ...named.map((line) => widthOf(line.trim()))) * CHAR.title;
  const wrapped = Math.max(0, named.length - 1);
  const columns = Math.max(
    dense ? (doubtAbout(hop)?.length ?? 0) * CHAR.mono : 0,
    ...lines.map(({ text, more }) => (text.length + (more ? 4 : 0)) * CHAR.mono),
  );
  // Sized for the longest state, so that a change of period moves nothing.
  const state = ICON + HEALTH.unknown.length * CHAR.small;
  const within = (content: number) => Math.ceil(Math.min(content + PADDING, widest(dense)));
  if (dense) return { width: within(Math.max(title, columns + state)), height: 36 + wrapped * LINE };
  return { width: within(Math.max(title, columns, state)), height: 46 + (wrapped + lines.length) * LINE };
}
