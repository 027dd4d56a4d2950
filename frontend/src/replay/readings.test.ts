import { expect, test } from "vitest";
import type { Walk } from "../api/types";
import { readingsOn } from "./readings";

function replayed(suspect: object, loaded: string[] = []): Walk {
  const rows = { statistic: "rows", column: "", value: 90, usual: 100, series: [], departs: false };
  const probes = [
    { node: "dim", standing: "origin", figures: [] },
    { node: "source", standing: "usual", figures: [rows] },
  ];
  const suspects = [{ node: "dim", ...suspect }];
  return { replay: { edited: [], loaded }, diagnosis: { probes }, suspects } as unknown as Walk;
}

const figures = (walk: Walk) => [...readingsOn(walk).values()].map(({ figure }) => figure);

test("a cause shows its effect, or its share where that is withheld, and a source its own figure", () => {
  expect(figures(replayed({ effect: 9412, share: 0.37 }))).toEqual(["+9,412", "90 rows −10%"]);
  expect(figures(replayed({ effect: null, share: 0.37 }))[0]).toBe("+37%");
});

test("a replay that is out of date marks no hop", () => {
  expect(figures(replayed({ effect: 9412 }, ["dim"]))).toEqual([]);
});
