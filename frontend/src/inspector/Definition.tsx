import { useEffect, useState } from "react";
import type { Hop, NodeDetail } from "../api/types";
import { TryEditButton } from "../review/TryEdit";
import { useModelSteps } from "../stepping/useModelSteps";
import type { Stepping } from "../trace/useStepping";
import { Tabs } from "../ui/Tabs";
import { About } from "./About";
import { Columns } from "./Columns";
import { Formulas, hasFormulas } from "./Formulas";
import type { Jump } from "./SqlView";
import { Statements } from "./Statements";

type Tab = "formulas" | "sql" | "columns" | "about";

interface Props {
  hop?: Hop;
  detail: NodeDetail;
  jump?: Jump;
  stepping: Stepping;
}

export function Definition({ hop, detail, jump, stepping }: Props) {
  const steps = useModelSteps(stepping, detail);
  const [tab, setTab] = useState(firstTab(hop, detail));
  useEffect(() => {
    if (jump || steps.result) setTab("sql");
  }, [jump, steps.result]);
  const tabs = {
    ...(hasFormulas(detail) && { formulas: "Formulas" }),
    sql: detail.statements.some(({ python }) => python) ? "Python" : "SQL",
    columns: `Columns ${detail.columns.length || ""}`.trim(),
    about: "About",
  };
  return (
    <>
      <div className="definition-head">
        <Tabs label="Definition" tabs={tabs as Record<Tab, string>} current={tab} onChange={setTab} />
        {!hop?.ending && <TryEditButton shown={detail} trace={stepping.trace} />}
      </div>
      {tab === "formulas" && <Formulas detail={detail} />}
      {tab === "sql" && detail.approximate && (
        <p className="approximate muted small">
          Written from the tile's definition to show what it reads. It may not give the same number.
        </p>
      )}
      {tab === "sql" && <Statements hop={hop} statements={detail.statements} jump={jump} steps={steps} />}
      {tab === "columns" && <Columns hop={hop} detail={detail} />}
      {tab === "about" && <About detail={detail} />}
    </>
  );
}

/** At the end of a walk the SQL is only a list of columns, which the other tab shows better. */
function firstTab(hop: Hop | undefined, detail: NodeDetail): Tab {
  const { statements, columns } = detail;
  if (detail.approximate && hasFormulas(detail)) return "formulas";
  const onlyDeclares = hop?.ending === "production" || hop?.ending === "stops";
  if (statements.length > 0 && !(onlyDeclares && columns.length > 0 && hop.blind_spots.length === 0))
    return "sql";
  return columns.length > 0 ? "columns" : "about";
}
