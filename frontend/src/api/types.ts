import type { components } from "./schema";

type Schemas = components["schemas"];

export type Affected = Schemas["Affected"];
export type Case = Schemas["Case"];
export type Change = Schemas["Change"];
export type ChangeType = Schemas["ChangeType"];
export type CheckResult = Schemas["CheckResult"];
export type ColumnDetail = Schemas["ColumnDetail"];
export type Coverage = Schemas["Coverage"];
export type Dashboard = Schemas["Dashboard"];
export type Discrepancy = Schemas["Discrepancy"];
export type Durations = Schemas["Durations"];
export type Evidence = Schemas["Evidence"];
export type Gap = Schemas["Gap"];
export type Hop = Schemas["Hop"] & {
  /** Its notes, checks, loads and the columns of its links have not come yet, so none may be shown. */
  outlined?: true;
};
export type HopOutline = Schemas["HopOutline"];
export type Impact = Schemas["Impact"];
export type Job = Schemas["Job"];
export type Landing = Schemas["Landing"];
export type Link = Schemas["Link"];
export type LoadResult = Schemas["LoadResult"];
export type Match = Schemas["Match"];
export type NodeBrief = Schemas["NodeBrief"];
export type NodeDetail = Schemas["NodeDetail"];
export type Note = Schemas["Note"];
export type Overview = Schemas["Overview"];
export type Replay = Schemas["Replay"];
export type RunResult = Schemas["RunResult"];
export type Share = Schemas["MeasureShare"];
export type LostTag = Schemas["LostTag"];
export type Spread = Schemas["Spread"];
export type StatementDetail = Schemas["StatementDetail"];
export type Strip = Schemas["Strip"];
export type Summary = Schemas["Summary"];
export type Suspect = Schemas["Suspect"];
export type Tagging = Schemas["Tagging"];
export type Tile = Schemas["Tile"];
export type Timing = Schemas["Timing"];
export type UnmatchedName = Schemas["UnmatchedName"];
export type Walk = Schemas["Walk"];
export type WalkOutline = Schemas["WalkOutline"];

export type Effect = Affected["effect"];
export type Health = Tile["status"];
export type Kind = NodeBrief["kind"];
export type Symptom = Case["symptom"];
export type Trace = Walk | Impact;

export const isWalk = (trace: Trace): trace is Walk => "suspects" in trace;
