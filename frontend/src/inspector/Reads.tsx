import { useState } from "react";
import type { Hop, Link } from "../api/types";
import type { Stepping } from "../trace/useStepping";
import { Moment } from "../ui/Moment";
import { ShortList } from "../ui/ShortList";
import { Fact } from "./Fact";

const NAMED = 6;
const ORIGINS: Record<Link["origins"][number], string> = {
  emitted: "emitted by a run",
  parsed: "parsed from its code",
  declared: "declared",
};

/** The path's edges into this hop, and how each is known. */
export function Reads({ hop, stepping: { trace, titleOf, select } }: { hop: Hop; stepping: Stepping }) {
  const links = trace.links
    .filter(({ target }) => target === hop.node)
    .sort((a, b) => Number(b.carries_value) - Number(a.carries_value));
  if (links.length === 0) return null;
  return (
    <Fact label="Reads">
      <ShortList of={links} limit={5} className="reads">
        {(link) => (
          <li key={link.source}>
            <button type="button" className="link" onClick={() => select(link.source)}>
              {link.source === hop.node ? "itself" : titleOf(link.source)}
            </button>{" "}
            <span className="faint small">
              {link.origins.map((origin) => ORIGINS[origin]).join(", ")}
              {link.confirmed_at && (
                <>
                  ; last ran <Moment at={link.confirmed_at} /> ({link.confirmed_by})
                </>
              )}
            </span>
            <ShortList of={uses(link)} limit={NAMED}>
              {([use, columns]) => <Use key={use} use={use} columns={[...columns]} />}
            </ShortList>
          </li>
        )}
      </ShortList>
    </Fact>
  );
}

function Use({ use, columns }: { use: string; columns: string[] }) {
  const [all, setAll] = useState(false);
  const named = all || columns.length <= NAMED + 1 ? columns : columns.slice(0, NAMED);
  return (
    <li className="small">
      <span className="mono">{named.join(", ")}</span>{" "}
      {named.length < columns.length && (
        <button type="button" className="link" onClick={() => setAll(true)}>
          and {columns.length - named.length} more
        </button>
      )}{" "}
      <span className="muted">{use}</span>
    </li>
  );
}

/** The source's columns, gathered by what is done with them. */
function uses({ columns }: Link): [string, Set<string>][] {
  const found = new Map<string, Set<string>>();
  for (const { source, target, role, ambiguous } of columns.toSorted(
    (a, b) => Number(!a.target) - Number(!b.target),
  )) {
    if (!source) continue;
    const use =
      source === "*"
        ? "columns not known"
        : target && target !== source
          ? `→ ${target} (${role})`
          : `(${role})`;
    found.set(
      use,
      (found.get(use) ?? new Set()).add(source === "*" ? "" : `${source}${ambiguous ? " (perhaps)" : ""}`),
    );
  }
  return [...found];
}
