import type { components } from "../api/schema";

type Schemas = components["schemas"];

export type BranchHop = Schemas["BranchHop"];
export type Comparison = Schemas["Comparison"];
export type Gap = Schemas["NumberGap"];
export type GapPart = Schemas["GapPart"];

/** A difference in the definitions, or a part of the gap. */
export type Difference = Pick<Schemas["DefinitionDifference"], "kind" | "message" | "here" | "there">;

export const KINDS: Record<Difference["kind"], string> = {
  table: "table",
  join: "join",
  union: "union",
  filter: "filter",
  formula: "formula",
  aggregation: "aggregation",
  grouping: "grouping",
  date: "date",
  window: "days covered",
  stored: "stored rows",
  unexplained: "unexplained",
};
