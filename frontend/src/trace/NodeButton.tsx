import { RouteLink, useRoute } from "../app/navigation";
import { toTrace } from "../app/route";
import { Sentence } from "../ui/Name";
import type { Stepping } from "./useStepping";

/** A node's name within a sentence. One that is no part of this answer leads to its own walk. */
export function NodeButton({ node, stepping }: { node: string; stepping: Stepping }) {
  const route = useRoute();
  if (!stepping.briefOf(node)) {
    return (
      <RouteLink className="link" to={toTrace(route, node)}>
        {node}
      </RouteLink>
    );
  }
  return (
    <button type="button" className="link" title={node} onClick={() => stepping.open(node)}>
      <Sentence>{stepping.titleOf(node)}</Sentence>
    </button>
  );
}
