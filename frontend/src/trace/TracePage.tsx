import "./trace.css";
import { useQuery } from "@tanstack/react-query";
import { ChevronDown, ChevronUp } from "lucide-react";
import { useEffect, useState } from "react";
import { traceQuery } from "../api/queries";
import { type Hop, isWalk, type Trace } from "../api/types";
import { navigate, useRoute } from "../app/navigation";
import { toPage } from "../app/route";
import { useIsPhone } from "../app/useIsPhone";
import { useKeys } from "../app/useKeys";
import { useTitle } from "../app/useTitle";
import { FindRowDialog } from "../fate/FindRow";
import { GraphPane } from "../graph/GraphPane";
import { BlastRadius } from "../impact/BlastRadius";
import { withoutTileMetrics } from "../impact/metrics";
import { Briefing } from "../incidents/Briefing";
import { Inspector } from "../inspector/Inspector";
import { WalkRepairAndPrevent } from "../repair/RepairAndPrevent";
import { Answer, CannotReplay } from "../replay/Answer";
import { Failure } from "../ui/Failure";
import { Loading } from "../ui/Loading";
import { Outdated } from "../ui/outdated";
import { Tabs } from "../ui/Tabs";
import { Versus } from "../versus/Versus";
import { Recorded } from "../watch/Recorded";
import { Comparison } from "./Comparison";
import { HopList } from "./HopList";
import { LeftOut } from "./LeftOut";
import { withDistinctTitles } from "./namesakes";
import { PathChanges } from "./PathChanges";
import { Question } from "./Question";
import { Suspects } from "./Suspects";
import { useStepping } from "./useStepping";

const PANES = { hops: "Hops", graph: "Graph", details: "Details" };

const asDrawn = (trace: Trace) => withDistinctTitles(isWalk(trace) ? trace : withoutTileMetrics(trace));

export function TracePage() {
  const route = useRoute();
  const { data, error, refetch, isPlaceholderData, isFetching } = useQuery({
    ...traceQuery(route),
    select: asDrawn,
  });
  const start = data?.hops[0];
  const dashboard = start?.kind === "dashboard" ? start.node : undefined;
  useTitle(start ? [start.title, data.column].filter(Boolean).join(".") : route.ref);
  useEffect(() => {
    if (dashboard) navigate(toPage(route, "dashboard", dashboard), "replace");
  }, [dashboard, route]);

  if (error) return <Failure error={error} retry={refetch} />;
  if (!start || dashboard)
    return <Loading>{route.direction === "back" ? "Walking back" : "Following it downstream"}</Loading>;
  return (
    <Outdated value={isPlaceholderData || isFetching}>
      <Panes trace={data} start={start} selected={route.hop} stale={isPlaceholderData} />
    </Outdated>
  );
}

interface Props {
  trace: Trace;
  start: Hop;
  selected: string | undefined;
  /** Another period's answer, on show until this one's comes. */
  stale: boolean;
}

function Panes({ trace, start, selected, stale }: Props) {
  const isPhone = useIsPhone();
  // A phone shows one pane at a time.
  const [pane, setPane] = useState<keyof typeof PANES>(selected ? "details" : "hops");
  const stepping = useStepping(trace, start, () => setPane("details"));
  const [roomy, setRoomy] = useState(false);
  useKeys({ g: () => setRoomy(!roomy) });
  const answer =
    isWalk(trace) &&
    (trace.comparison ? (
      <Versus walk={trace} comparison={trace.comparison} />
    ) : (
      <Answer walk={trace} stepping={stepping} stale={stale} />
    ));

  return (
    <main
      className="trace"
      data-direction={isWalk(trace) ? "back" : "forward"}
      data-pane={pane}
      data-roomy={roomy}
      aria-busy={stale}
    >
      {isWalk(trace) && !isPhone && (
        <>
          <Briefing onSuspect={stepping.open} />
          {answer}
        </>
      )}
      <section className="stack" aria-label={isWalk(trace) ? "Walk" : "Blast radius"}>
        <Question trace={trace} start={start} />
        {isWalk(trace) ? (
          <>
            {isPhone && (
              <>
                {answer}
                <Briefing onSuspect={stepping.open} />
              </>
            )}
            <Recorded walk={trace} />
            <Comparison walk={trace} stepping={stepping} />
            <Suspects walk={trace} stepping={stepping} />
            <WalkRepairAndPrevent walk={trace} />
            <CannotReplay />
            <PathChanges walk={trace} stepping={stepping} />
            <HopList stepping={stepping} />
            <LeftOut walk={trace} stepping={stepping} />
          </>
        ) : (
          <BlastRadius impact={trace} stepping={stepping} />
        )}
      </section>
      <GraphPane stepping={stepping} roomy={roomy} onRoomy={setRoomy} />
      <Inspector stepping={stepping} />
      {isWalk(trace) && <FindRowDialog stepping={stepping} />}
      <footer className="pane-switch">
        <Tabs
          label="Panes"
          tabs={isWalk(trace) ? PANES : { ...PANES, hops: "Affected" }}
          current={pane}
          onChange={setPane}
        />
        <button
          type="button"
          className="button"
          aria-label="Previous hop"
          onClick={stepping.step("previous")}
        >
          <ChevronUp />
        </button>
        <button type="button" className="button" aria-label="Next hop" onClick={stepping.step("next")}>
          <ChevronDown />
        </button>
      </footer>
    </main>
  );
}
