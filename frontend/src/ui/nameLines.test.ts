import { expect, test } from "vitest";
import { nameLines } from "./nameLines";

test("a long name breaks between its words, and loses none", () => {
  expect(nameLines("int_payments__filtered_refunds", 20, 4)).toEqual(["int_payments__", "filtered_refunds"]);
  expect(nameLines("Net revenue by store", 12, 4)).toEqual(["Net revenue ", "by store"]);
  expect(nameLines("raw/store_depots/*.json", 20, 4)).toEqual(["raw/store_depots/", "*.json"]);
});

test("a word that is too long is split, and capitals take more room", () => {
  expect(nameLines("abcdefgh", 5, 4)).toEqual(["abcde", "fgh"]);
  expect(nameLines("DIM_STORES", 10, 4)).toEqual(["DIM_", "STORES"]);
});

test("the last line takes the rest", () => {
  expect(nameLines("a_b_c_d_e", 2, 2)).toEqual(["a_", "b_c_d_e"]);
});
