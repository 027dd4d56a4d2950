import { useQuery } from "@tanstack/react-query";
import { ArrowLeftRight, X } from "lucide-react";
import { nodeQuery } from "../api/queries";
import type { Walk } from "../api/types";
import { amend, RouteLink, useRoute } from "../app/navigation";
import { toTrace } from "../app/route";
import { Finder } from "../ui/Finder";
import { KindIcon } from "../ui/KindIcon";
import { count } from "../ui/words";
import { NodeButton } from "./NodeButton";
import type { Stepping } from "./useStepping";

interface Props {
  walk: Walk;
  stepping: Stepping;
}

/** For a number that disagrees with another: which one, and what the two share. */
export function Comparison({ walk, stepping }: Props) {
  const { symptom, versus, ref } = useRoute();
  if (symptom !== "disagrees" && !versus) return null;
  const comparison = versus ? walk.comparison : null;
  const itself = walk.column ? `${walk.node}.${walk.column}` : walk.node;
  return (
    <section className="comparison" aria-label="Comparison">
      <h2 className="eyebrow">Disagrees with</h2>
      {comparison ? (
        <>
          <Other node={comparison.node} walk={walk} swapped={{ ref: versus ?? "", versus: ref }} />
          <p className="verdict">
            {count(comparison.shared.length, "hop")} shared, {comparison.only_here.length} only here,{" "}
            {comparison.only_there.length} only there.
          </p>
          {comparison.forks.length > 0 && (
            <p className="verdict chips">
              <span className="tag value">fork</span>
              {comparison.forks.map((node) => (
                <NodeButton key={node} node={node} stepping={stepping} />
              ))}
            </p>
          )}
        </>
      ) : (
        <Finder
          label="The other number"
          placeholder="Find the other tile or column"
          offers={(match) => match.kind !== "dashboard" && match.ref !== itself}
          onPick={(match) => amend({ versus: match.ref })}
        />
      )}
    </section>
  );
}

interface OtherProps {
  node: string;
  walk: Walk;
  swapped: { ref: string; versus: string };
}

function Other({ node, walk, swapped }: OtherProps) {
  const route = useRoute();
  const other = useQuery(nodeQuery(node, walk)).data;
  const column = other?.columns.find(({ ref }) => ref === swapped.ref)?.name;
  return (
    <header title={swapped.ref}>
      {other && <KindIcon kind={other.kind} />}
      <span className="clip">
        <strong>{other ? [other.title, column].filter(Boolean).join(".") : node}</strong>{" "}
        <span className="faint small">{other?.context}</span>
      </span>
      <RouteLink
        className="button quiet slim"
        title="Walk back from the other one"
        to={{ ...toTrace(route, swapped.ref), versus: swapped.versus }}
      >
        <ArrowLeftRight />
      </RouteLink>
      <RouteLink className="button quiet slim" title="Choose another" to={{ ...route, versus: undefined }}>
        <X />
      </RouteLink>
    </header>
  );
}
