import { LogOut, type LucideIcon, ShieldAlert, ShieldCheck, Tag } from "lucide-react";
import type { Landing } from "../api/types";
import { RouteLink, useRoute } from "../app/navigation";
import { toTrace } from "../app/route";
import { KindIcon } from "../ui/KindIcon";
import { ShortList } from "../ui/ShortList";

/** In the order in which they need attention. */
const PROTECTIONS: Record<Landing["protection"], [heading: string, meaning: string, icon: LucideIcon]> = {
  leaves: ["Leaves the platform", "Shown on a tile, exported, or read from outside.", LogOut],
  unprotected: ["Unprotected", "It lands here, and nothing says that it may.", ShieldAlert],
  protected: ["Protected", "Declared fit to hold it.", ShieldCheck],
  origin: ["Origin", "The tag was put here.", Tag],
};

export function Landings({ byNode }: { byNode: Map<string, Landing> }) {
  return Object.entries(PROTECTIONS).map(([protection, [heading, meaning, Icon]]) => {
    const landings = [...byNode.values()].filter((each) => each.protection === protection);
    if (landings.length === 0) return null;
    return (
      <section key={protection} className={protection} aria-label={heading}>
        <header>
          <h2 className="eyebrow">
            <Icon /> {heading} <span className="amount">{landings.length.toLocaleString("en")}</span>
          </h2>
          <p className="muted small">{meaning}</p>
        </header>
        <ShortList of={landings} limit={20} className="rows card">
          {(landing) => (
            <Row
              key={landing.node}
              landing={landing}
              from={landing.came_from.map((node) => byNode.get(node)?.title ?? node)}
            />
          )}
        </ShortList>
      </section>
    );
  });
}

function Row({ landing, from }: { landing: Landing; from: string[] }) {
  const route = useRoute();
  const { node, kind, title, context, columns, unknown_columns, owners, certain } = landing;
  return (
    <li className="landing">
      <KindIcon kind={kind} />
      <span>
        <RouteLink to={toTrace(route, node)} title={`Walk back from ${node}`}>
          <strong>{title}</strong>
        </RouteLink>{" "}
        <span className="faint small">{context}</span>
        {from.length > 0 && <p className="muted small">from {from.join(", ")}</p>}
      </span>
      <span className="chips">
        {columns.map((column) => (
          <RouteLink
            key={column}
            className="link mono"
            to={toTrace(route, `${node}.${column}`)}
            title="Walk this column back"
          >
            {column}
          </RouteLink>
        ))}
        {unknown_columns && <span className="muted small">any column that is not known</span>}
        {!certain && (
          <span
            className="tag warn"
            title="It came through an edge whose columns are not known, or a doubtful rename"
          >
            perhaps
          </span>
        )}
      </span>
      <span className="muted small">{owners.join(", ")}</span>
    </li>
  );
}
