import type { components } from "../api/schema";

type Schemas = components["schemas"];

export type ModelStep = Schemas["ModelStep"];
export type ModelSteps = Schemas["ModelSteps"];
export type StepChange = Schemas["StepChange"];
export type StepCount = Schemas["StepCount"];
