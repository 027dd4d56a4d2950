import { useQuery } from "@tanstack/react-query";
import { ArrowLeftToLine, Split, Tag } from "lucide-react";
import { useState } from "react";
import { nodeQuery, useMay } from "../api/queries";
import type { ColumnDetail, Hop, NodeDetail } from "../api/types";
import { RouteLink, useRoute } from "../app/navigation";
import { toTrace } from "../app/route";
import { ColumnTags } from "../tags/ColumnTags";
import { Name } from "../ui/Name";

const PARTS = ["value", "rows", ""] as const;
type Part = (typeof PARTS)[number];

export function Columns({ hop, detail }: { hop: Hop | undefined; detail: NodeDetail }) {
  const [filter, setFilter] = useState("");
  // Tags are shown and set as they are now, whichever day's graph is on show.
  const present = new Map(useQuery(nodeQuery(detail.node)).data?.columns.map((each) => [each.name, each]));
  if (detail.columns.length === 0) {
    return (
      <p className="muted blank">
        Its columns are not known. Ingesting its DDL or a dbt catalog.json supplies them.
      </p>
    );
  }
  const part = (name: string): Part =>
    hop?.value_columns.includes(name) ? "value" : hop?.columns.includes(name) ? "rows" : "";
  const wanted = filter.trim().normalize().toLowerCase();
  const columns = detail.columns
    .filter((column) => {
      const { tags, inherited_tags } = present.get(column.name) ?? column;
      const texts = [column.name, column.type, ...tags, ...inherited_tags];
      return texts.some((text) => text.toLowerCase().includes(wanted));
    })
    .sort((a, b) => PARTS.indexOf(part(a.name)) - PARTS.indexOf(part(b.name)));

  return (
    <>
      <div className="sql-bar small">
        <input
          type="search"
          aria-label="Filter columns"
          placeholder="Filter by name, type or tag"
          value={filter}
          onChange={({ target }) => setFilter(target.value)}
        />
        {!detail.columns_complete && <span className="tag warn">there may be others</span>}
      </div>
      <ul className="columns" aria-label="Columns">
        {columns.map((column) => (
          <Row
            key={column.name}
            column={column}
            now={detail.kind === "metric" ? undefined : present.get(column.name)}
            part={part(column.name)}
          />
        ))}
        {columns.length === 0 && <li className="muted">No column matches.</li>}
      </ul>
    </>
  );
}

interface RowProps {
  column: ColumnDetail;
  /** The column as it is today, where it can hold tags. */
  now: ColumnDetail | undefined;
  part: Part;
}

function Row({ column: { name, ref, type, description, gap }, now, part }: RowProps) {
  const route = useRoute();
  const mayEdit = useMay("edit");
  const [adding, setAdding] = useState(false);
  const tagged = now && now.tags.length + now.inherited_tags.length > 0;
  return (
    <li data-part={part}>
      <span className="column-name">
        <span className="mono" title={name}>
          <Name>{name}</Name>
        </span>
        <span className="faint small clip">{type.toLowerCase()}</span>
        {part && <span className={`tag ${part}`}>{part}</span>}
      </span>
      <span className="column-actions small">
        {now && mayEdit && (
          <button
            type="button"
            className="link"
            aria-label={`Tag ${name}`}
            title="Tag"
            onClick={() => setAdding(!adding)}
          >
            <Tag /> <span>Tag</span>
          </button>
        )}
        <RouteLink
          className="link"
          to={toTrace(route, ref, "back")}
          aria-label={`Walk back from ${name}`}
          title="Walk back"
        >
          <ArrowLeftToLine /> <span>Walk back</span>
        </RouteLink>
        <RouteLink
          className="link"
          to={toTrace(route, ref, "forward")}
          aria-label={`Blast radius of ${name}`}
          title="Blast radius"
        >
          <Split className="fan-out" /> <span>Blast radius</span>
        </RouteLink>
      </span>
      {now && (tagged || adding) && (
        <ColumnTags column={now} adding={adding} onDone={() => setAdding(false)} />
      )}
      {description && <p className="muted small">{description}</p>}
      {gap && <p className="gap small">Blind spot: {gap}</p>}
    </li>
  );
}
