import { type CSSProperties, useState } from "react";
import type { Hop } from "../api/types";
import { HopFigure } from "../replay/HopFigure";
import { KindIcon } from "../ui/KindIcon";
import { Name } from "../ui/Name";
import { Status } from "../ui/Status";
import { count } from "../ui/words";
import { Flags } from "./Flags";
import { type Indent, indents } from "./folding";
import { doubtAbout, tellingColumns } from "./labels";
import { StepButton } from "./StepButton";
import type { Stepping } from "./useStepping";

/** More rows than this make stepping slow. */
const PAGE = 100;
const DEEPEST_INDENT = 4;
/** A longer title takes its whole line, and the state moves below it. */
const LONG_TITLE = 17;

/** The hops of a walk, like a call stack. */
export function HopList({ stepping }: { stepping: Stepping }) {
  const { trace, selected, listing, folds, toggle } = stepping;
  const [pages, setPages] = useState(1);
  const shown = listing.hops.filter((hop, index) => index < pages * PAGE || hop === selected);
  const rowsOnly = shown.filter((hop) => !hop.on_value_path);

  function rows(hops: Hop[]) {
    const indent = indents(hops, listing);
    return hops.map((hop) => (
      <HopRow key={hop.node} hop={hop} indent={indent.get(hop.node)} stepping={stepping} />
    ));
  }

  return (
    <section className="hops" aria-label="Hops">
      <header>
        <h2 className="eyebrow">
          Hops <span className="amount">{trace.hops.length.toLocaleString("en")}</span>
        </h2>
        {listing.passing > 0 && (
          <button
            type="button"
            className="link small"
            title="Hops that hand the value on unchanged (t)"
            onClick={() => toggle("foldPassing")}
          >
            {folds.foldPassing ? "Show" : "Fold"} {listing.passing} pass-through
          </button>
        )}
      </header>
      <ol aria-label="Value path">{rows(shown.filter((hop) => hop.on_value_path))}</ol>
      {(rowsOnly.length > 0 || listing.rowsOnly > 0) && (
        <header>
          <h3 className="eyebrow" title="Reached through filters, joins and grouping">
            Only decide rows
          </h3>
          {listing.rowsOnly > 0 && (
            <button
              type="button"
              className="link small"
              title="Show or fold them (r)"
              onClick={() => toggle("showRows")}
            >
              {folds.showRows ? "Fold" : "Show"} {count(listing.rowsOnly, "hop")}
            </button>
          )}
        </header>
      )}
      {rowsOnly.length > 0 && (
        <ol className="rows-only" aria-label="Rows only">
          {rows(rowsOnly)}
        </ol>
      )}
      {shown.length < listing.hops.length && (
        <button type="button" className="link more" onClick={() => setPages(pages + 1)}>
          Show more of the other {count(listing.hops.length - shown.length, "hop")}
        </button>
      )}
    </section>
  );
}

function HopRow({ hop, indent, stepping }: { hop: Hop; indent: Indent | undefined; stepping: Stepping }) {
  const [mark, doubt] = [stepping.markOf(hop.node), doubtAbout(hop)];
  const level = Math.min(indent?.level ?? 0, DEEPEST_INDENT);
  const length = level + hop.title.length + (doubt?.length ?? 0) + (mark.compared?.length ?? 0);
  return (
    <li data-branches={indent?.branches} style={{ "--level": level } as CSSProperties}>
      <StepButton node={hop.node} stepping={stepping} className="hop" data-long={length > LONG_TITLE}>
        <KindIcon kind={hop.kind} />
        <span className="hop-name">
          <Name>{hop.title}</Name>
          <Flags {...mark} doubt={doubt} />
        </span>
        <Status status={hop.state.status} />
        <span className="hop-path clip">
          <span className="hop-kind">{hop.kind}</span>{" "}
          <span className="mono">{hop.table_level ? "any column" : tellingColumns(hop).join(", ")}</span>
        </span>
        {mark.reading && <HopFigure reading={mark.reading} />}
      </StepButton>
    </li>
  );
}
