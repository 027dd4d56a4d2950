import { useEffect, useState } from "react";
import type { Hop, StatementDetail } from "../api/types";
import { StepNotes } from "../stepping/StepNotes";
import { StepThroughButton, StepVerdict } from "../stepping/StepVerdict";
import type { ModelStepper } from "../stepping/useModelSteps";
import { type Jump, SqlView } from "./SqlView";

interface Props {
  hop: Hop | undefined;
  statements: StatementDetail[];
  jump?: Jump;
  steps: ModelStepper;
}

export function Statements({ hop, statements, jump, steps }: Props) {
  const [chosen, setChosen] = useState(jump?.statement);
  useEffect(() => {
    if (jump) setChosen(jump.statement);
  }, [jump]);
  useEffect(() => {
    if (steps.result?.statement) setChosen(steps.result.statement);
  }, [steps.result]);
  const highlightOf = (id: string) => hop?.highlights.find(({ statement }) => statement === id);
  const statement =
    statements.find(({ id }) => id === chosen) ??
    statements.find(({ id }) => highlightOf(id)) ??
    statements[0];
  if (!statement)
    return <p className="muted blank">No SQL that Walkback has read defines this {hop?.kind ?? "node"}.</p>;

  const highlight = highlightOf(statement.id);
  return (
    <>
      <div className="sql-bar small">
        {statements.length > 1 ? (
          <select
            aria-label="Statement"
            value={statement.id}
            onChange={({ target }) => setChosen(target.value)}
          >
            {statements.map((each, index) => (
              <option key={each.id} value={each.id}>
                {index + 1} of {statements.length}: {each.file && each.label && `${each.label}, `}
                {place(each)}:{each.line}
                {highlightOf(each.id) ? " (on the path)" : ""}
              </option>
            ))}
          </select>
        ) : (
          <span className="mono clip muted" title={`${place(statement)}, from ${statement.source}`}>
            {place(statement)}
          </span>
        )}
        <span className="faint">{statement.dialect}</span>
        {statement.rendered && (
          <span className="tag" title="These line numbers are not the file's.">
            {statement.python ? "code cells" : "as rendered"}
          </span>
        )}
        {statement.out_of_date && <span className="tag warn">last good version</span>}
        <span className="sql-key">
          {Boolean(highlight?.value_lines.length) && <span className="value">value</span>}
          {Boolean(highlight?.row_lines.length) && <span className="rows">rows</span>}
        </span>
        {statement.python ? (
          <span className="tag" title="Walkback reads Python without running it.">
            not replayed
          </span>
        ) : (
          <StepThroughButton steps={steps} statement={chosen} />
        )}
      </div>
      <StepVerdict steps={steps} statement={statement.id} />
      <SqlView
        statement={statement}
        valueLines={highlight?.value_lines}
        rowLines={highlight?.row_lines}
        jump={jump?.statement === statement.id ? jump : undefined}
      >
        {(view) => <StepNotes view={view} steps={steps} statement={statement} />}
      </SqlView>
    </>
  );
}

const place = ({ file, label, source }: StatementDetail) => file || label || source;
