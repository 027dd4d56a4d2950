import { useEffect, useMemo, useRef } from "react";
import type { Walk } from "../api/types";
import { openEditor } from "../inspector/editor";
import { KindIcon } from "../ui/KindIcon";
import { type BranchHop, type Comparison, type Difference, KINDS } from "./types";

interface Props {
  walk: Walk;
  comparison: Comparison;
  differences: Difference[];
}

/** Each number's SQL from the tile down to the fork, with the lines of these differences marked. */
export function Branches({ walk, comparison, differences }: Props) {
  const forks = walk.hops.filter(({ node }) => comparison.forks.includes(node));
  const sides = [
    ["here", comparison.branch_here],
    ["there", comparison.branch_there],
  ] as const;
  return (
    <div className="branches">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls */}
      <ul aria-label="Marked differences" tabIndex={0}>
        {differences.map(({ kind, message }, index) => (
          <li key={index}>
            <span className="tag">{KINDS[kind]}</span> {message}
          </li>
        ))}
        {differences.length === 0 && <li>{comparison.verdict}</li>}
      </ul>
      {sides.map(([side, hops], place) => (
        <section key={side} aria-label={`The branch of ${comparison.labels[place]}`}>
          <h3 className="eyebrow">{comparison.labels[place]}</h3>
          {hops.map((hop) => (
            <Hop key={hop.node} hop={hop} side={side} differences={differences} />
          ))}
          {hops.length === 0 && <p className="muted">It is read as stored, with no SQL of its own.</p>}
        </section>
      ))}
      <p className="branches-fork">
        {forks.length > 0 ? (
          <>
            <span className="tag value">fork</span> Both read {forks.map(({ title }) => title).join(", ")}.
          </>
        ) : (
          comparison.shared.length === 0 && "They share no table."
        )}
      </p>
    </div>
  );
}

function Hop({
  hop,
  side,
  differences,
}: {
  hop: BranchHop;
  side: "here" | "there";
  differences: Difference[];
}) {
  const lines = useMemo(() => {
    const excerpts = differences.flatMap((each) => each[side]).filter(({ node }) => node === hop.node);
    return [...new Set(excerpts.flatMap((each) => each.lines))].sort((one, other) => one - other);
  }, [hop.node, side, differences]);
  const host = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (!host.current) return;
    const editor = openEditor(host.current, hop, lines, []);
    return () => editor.destroy();
  }, [hop, lines]);
  return (
    <details className="branch-hop" open={lines.length > 0 || hop.kind === "tile"}>
      <summary>
        <KindIcon kind={hop.kind} /> <strong>{hop.title}</strong>
        <span className="faint clip">
          {hop.file}
          {hop.rendered && ", as compiled"}
        </span>
        {lines.length === 0 && <span className="faint">nothing marked</span>}
      </summary>
      <div ref={host} className="branch-sql" />
    </details>
  );
}
