import type { ReactNode } from "react";
import type { Summary } from "../api/types";
import { RouteLink, useRoute } from "../app/navigation";
import { toPage, toTrace } from "../app/route";
import { ShortList } from "../ui/ShortList";
import { count } from "../ui/words";

export function IngestSummary({ summary }: { summary: Summary }) {
  const route = useRoute();
  const figures = [
    [summary.models, `${summary.models_traced} of ${summary.models}`, "models traced"],
    [summary.tiles, `${summary.tiles_traced} of ${summary.tiles}`, "tiles traced"],
    [summary.checks, summary.checks.toLocaleString("en"), "check results"],
    [summary.loads, summary.loads.toLocaleString("en"), "loads"],
  ].filter(([amount]) => amount);
  const said = new Set(summary.untraced.map(({ file, line, reason }) => `${file}:${line} ${reason}`));
  const otherProblems = summary.problems.filter(
    ({ file, line, message }) => !said.has(`${file}:${line} ${message}`),
  );
  const problems = (
    <Findings title="Problems">
      {otherProblems.map(({ file, line, message }) => (
        <li key={`${file} ${line} ${message}`}>
          <Place file={file} line={line} />
          <p>{message}</p>
        </li>
      ))}
    </Findings>
  );
  if (summary.held) return problems;
  return (
    <>
      <div className="figures">
        {figures.map(([, figure, label]) => (
          <p key={label}>
            <strong>{figure}</strong> <span className="muted">{label}</span>
          </p>
        ))}
        <RouteLink className="button" to={toPage(route, "home")}>
          Start a walk
        </RouteLink>
      </div>
      <ul className="muted">
        {summary.sources.map(({ source, formats, files, changed }) => (
          <li key={source}>
            {source}: {count(files, "file")} ({formats.join(", ")}){changed ? "" : ", unchanged"}
          </li>
        ))}
        {summary.notes.map((note) => (
          <li key={note}>{note}</li>
        ))}
      </ul>
      <Findings title="Ended">
        {summary.ended.map((node) => (
          <li key={node} className="mono">
            {node}
          </li>
        ))}
      </Findings>
      <Findings title="Not traced">
        {summary.untraced.map(({ node, file, line, reason }) => (
          <li key={`${node} ${file} ${line} ${reason}`}>
            <RouteLink className="link" to={toTrace(route, node)}>
              {node}
            </RouteLink>{" "}
            <Place file={file} line={line} />
            <p>{reason}</p>
          </li>
        ))}
      </Findings>
      {problems}
    </>
  );
}

function Place({ file, line }: { file: string; line: number }) {
  return <span className="mono muted">{file && line ? `${file}:${line}` : file}</span>;
}

function Findings({ title, children }: { title: string; children: ReactNode[] }) {
  if (children.length === 0) return null;
  return (
    <section aria-label={title}>
      <h3 className="eyebrow">
        {title} <span className="amount">{children.length}</span>
      </h3>
      <ShortList of={children} className="findings" limit={10}>
        {(finding) => finding}
      </ShortList>
    </section>
  );
}
