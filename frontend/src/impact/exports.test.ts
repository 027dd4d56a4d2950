import { expect, test } from "vitest";
import { affected, hop, impact } from "../testing/traces";
import { fileName, toCsv, toMarkdown } from "./exports";

const START = [hop("shop.orders", null)];
const saying = (why: string) => impact(START, { change: "drop", affected: [affected("a", "loud", { why })] });

test.each([
  ["reads amount", "reads amount"],
  ["a - b = c", "a - b = c"],
  ['says "no", twice', '"says ""no"", twice"'],
  ["=1+1", "'=1+1"],
  ["+1", "'+1"],
  ["-1", "'-1"],
  ["@sum(1)", "'@sum(1)"],
  ["＝1", "'＝1"],
  ["  =1", "'  =1"],
  ["a;=1", `"a;'=1"`],
  ["a\n=1", `"a\n'=1"`],
])("the text %j is the inert cell %j", (why, cell) => {
  expect(toCsv(saying(why)).split("\r\n")[1]).toContain(`loud,a,table,,,,${cell},,,,shop.orders,drop,,`);
});

test("the question is named as inert text, even where nothing is affected", () => {
  expect(toCsv(impact(START, { change: "rename", to: "=1+1" }))).toMatch(
    /none,.*,shop.orders,rename,'=1\+1,/,
  );
});

test("both files say what the list cannot see", () => {
  const answer = impact(START, {
    checks: [{ node: "shop.orders", check: "not_null", column: "amount", why: "its column is gone" }],
    blind_spots: [{ node: "audit", message: "does not parse" }],
    caveats: ["No new type was given."],
  });
  for (const text of [toCsv(answer), toMarkdown(answer, "http://localhost/")]) {
    expect(text).toMatch(/not_null.*its column is gone/);
    expect(text).toMatch(/audit.*does not parse/);
    expect(text).toContain("No new type was given.");
  }
});

test("names cannot break out of a Markdown table", () => {
  const entry = affected("a|`b`", "silent", { why: "<b>[x](y)\n_z_ | net_amount", file: "a.sql", line: 3 });
  expect(toMarkdown(impact(START, { change: "drop", affected: [entry] }), "")).toContain(
    "| silent | `` a\\|`b` `` |  | \\<b\\>\\[x\\](y) \\_z\\_ \\| net_amount | `a.sql:3` |\n",
  );
});

test("a file is named for the question", () => {
  const answer = impact([hop("file:raw/*.json", null)], { column: "é", change: "drop" });
  expect(fileName(answer, "csv")).toBe("blast-radius-file-raw-.json.é-drop.csv");
});
