import { expect, test } from "vitest";
import { signedShare } from "../probes/numbers";
import { isSameAmount, waterfall } from "./waterfall";

test("an effect begins where the usual figure ends, and a loss runs back from there", () => {
  expect(waterfall([60, 40, -25])).toEqual([
    { left: 0, width: 0.6 },
    { left: 0.6, width: 0.4 },
    { left: 0.75, width: 0.25 },
  ]);
});

test("negative figures and all zeroes stay on the axis", () => {
  expect(waterfall([-50, 100])).toEqual([
    { left: 0, width: 0.5 },
    { left: 0, width: 1 },
  ]);
  expect(waterfall([0])).toEqual([{ left: 0, width: 0 }]);
});

test("figures and shares read as the server writes them", () => {
  expect(isSameAmount("$25,400", 25400)).toBe(true);
  expect(isSameAmount("25.400", 25400)).toBe(false);
  expect([0.372, -0.006, 99].map(signedShare)).toEqual(["+37%", "−0.6%", "+9,900%"]);
});
