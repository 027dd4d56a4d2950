import type { NodeBrief } from "../api/types";
import { RouteLink, useRoute } from "../app/navigation";
import { type Route, toPage, toTrace } from "../app/route";
import { KindIcon } from "./KindIcon";
import { Name } from "./Name";

/** Where a click on a node leads: a dashboard opens, anything else is traced. */
export function toNode(from: Route, node: NodeBrief, ref = node.node): Route {
  return node.kind === "dashboard" ? toPage(from, "dashboard", ref) : toTrace(from, ref, from.direction);
}

export function NodeLinks({ nodes }: { nodes: NodeBrief[] }) {
  const route = useRoute();
  return (
    <ul className="node-links">
      {nodes.map((node) => (
        <li key={node.node}>
          <RouteLink to={toNode(route, node)} className="card" title={node.node}>
            <KindIcon kind={node.kind} />
            <Name>{node.title}</Name>
            <span className="clip muted">{[node.kind, node.context].filter(Boolean).join(" · ")}</span>
          </RouteLink>
        </li>
      ))}
    </ul>
  );
}

/** One node in a line of text. */
export function NodeLink({ node }: { node: NodeBrief }) {
  const route = useRoute();
  return (
    <span>
      <KindIcon kind={node.kind} />{" "}
      <RouteLink className="link" to={toNode(route, node)} title={node.node}>
        {node.title}
      </RouteLink>{" "}
      <span className="faint small">{node.context}</span>
    </span>
  );
}
