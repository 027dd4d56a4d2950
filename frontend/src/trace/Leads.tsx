import type { Walk } from "../api/types";
import { Name, Sentence } from "../ui/Name";
import { StatusShape } from "../ui/Status";
import { count } from "../ui/words";
import type { Stepping } from "./useStepping";

/** Guesses from the SQL. Each carries the shape of "unknown", so that none reads as a finding. */
export function Leads({ walk, stepping: { titleOf, seek } }: { walk: Walk; stepping: Stepping }) {
  const { leads = [], suspects, symptom } = walk;
  if (leads.length === 0) return null;
  return (
    <details className="fold leads" open={suspects.length === 0 && symptom !== null}>
      <summary>{count(leads.length, "lead")} to read first</summary>
      <p className="verdict">Guesses from the SQL, not evidence. The other hops are not ruled out.</p>
      <ol>
        {leads.map(({ node, note, why, file, line }) => (
          <li key={note}>
            <button
              type="button"
              className="row"
              title={file ? `${file}${line ? `:${line}` : ""}` : undefined}
              onClick={() => seek({ kind: "hazard", node, message: why, subject: note })}
            >
              <StatusShape status="unknown" />
              <Name>{titleOf(node)}</Name>
              <span className="faint small">{line ? `line ${line}` : ""}</span>
              <span className="headline">
                <Sentence>{why}</Sentence>
              </span>
            </button>
          </li>
        ))}
      </ol>
    </details>
  );
}
