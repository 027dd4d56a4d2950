import "./graph.css";
import { useQuery } from "@tanstack/react-query";
import { Maximize2, Minimize2, Minus, Plus, Scan, Timer } from "lucide-react";
import { type CSSProperties, useEffect, useEffectEvent, useLayoutEffect, useRef, useState } from "react";
import { createPortal } from "react-dom";
import { durationsQuery } from "../api/queries";
import { isWalk } from "../api/types";
import { amend, useRoute } from "../app/navigation";
import { useTheme } from "../app/theme";
import type { Stepping } from "../trace/useStepping";
import { Loading } from "../ui/Loading";
import { GroupCard, HopCard } from "./Card";
import { MARGIN } from "./camera";
import { ExportButton } from "./ExportButton";
import { Legend } from "./Legend";
import { bounds } from "./layout";
import { OutOfView } from "./OutOfView";
import { OPENED_AT_ONCE, stressedEdges } from "./picture";
import { Stage } from "./Stage";
import { criticalEdges } from "./times";
import { useLayout } from "./useLayout";

const ZOOM_STEP = 1.25;

interface Props {
  stepping: Stepping;
  roomy: boolean;
  onRoomy: (roomy: boolean) => void;
}

export function GraphPane({ stepping, roomy, onRoomy }: Props) {
  const { trace, picture, selected, folds, markOf, select, reveal } = stepping;
  const route = useRoute();
  const timed = isWalk(trace) && route.lens === "times";
  const { data: times, error: timesError } = useQuery({
    ...durationsQuery(route),
    enabled: timed,
    select: (data) => (timed ? data : undefined),
  });
  const [tidied, setTidied] = useState(0);
  const { drawing, error } = useLayout(
    picture,
    `${tidied} ${folds.foldPassing} ${isWalk(trace) || trace.change}`,
  );

  function activate(id: string) {
    const group = drawing?.picture.nodes.find((node) => node.id === id)?.group;
    if (group) reveal(group.members.slice(0, OPENED_AT_ONCE));
    else select(id);
  }
  const [container, stage] = useStage(activate);
  useLayoutEffect(() => {
    if (!drawing) return;
    const stressed = times
      ? criticalEdges(drawing.picture, times)
      : stressedEdges(drawing.picture, selected.node);
    stage?.show(drawing, selected.node, stressed);
  });

  function tidy() {
    setTidied(tidied + 1);
    stage?.fit();
  }

  const dense = drawing?.dense ?? false;
  const cards = drawing?.picture.nodes.map(({ id, hop, group }) => {
    const box = drawing.layout.boxes.get(id);
    if (!box) return null;
    if (!hop) return <GroupCard key={id} group={group} box={box} onOpen={() => activate(id)} />;
    return (
      <HopCard
        key={id}
        hop={hop}
        box={box}
        dense={dense}
        selected={id === selected.node}
        timing={times && (times.timings.find(({ node }) => node === id) ?? null)}
        {...markOf(id)}
      />
    );
  });
  const wanted = drawing ? bounds(drawing.layout).height + 2 * MARGIN : 0;

  return (
    <section
      className="graph"
      aria-label="Graph"
      data-dense={dense}
      style={{ "--wanted": `${wanted}px` } as CSSProperties}
    >
      <div ref={container} className="stage" />
      {stage && createPortal(cards, stage.cards)}
      {!drawing && !error && <Loading>Laying out</Loading>}
      {error && (
        <p className="banner failed" role="alert">
          The graph could not be drawn ({error}). The list is complete.
        </p>
      )}
      {timed && (times || timesError) && (
        <p className="lens small" role="status">
          {timesError?.message ?? times?.summary}
        </p>
      )}
      <footer>
        <Legend picture={picture} walking={isWalk(trace)} timed={timed} />
        {stage && <OutOfView stage={stage} />}
        {isWalk(trace) && (
          <button
            type="button"
            className="button quiet"
            title="Run times"
            aria-pressed={timed}
            onClick={() => amend({ lens: timed ? undefined : "times" }, "replace")}
          >
            <Timer />
          </button>
        )}
        <ExportButton png={() => stage?.png()} />
        <button
          type="button"
          className="button quiet"
          title="Zoom out"
          onClick={() => stage?.zoomBy(1 / ZOOM_STEP)}
        >
          <Minus />
        </button>
        <button
          type="button"
          className="button quiet"
          title="Zoom in"
          onClick={() => stage?.zoomBy(ZOOM_STEP)}
        >
          <Plus />
        </button>
        <button type="button" className="button quiet" title="Tidy and fit" onClick={tidy}>
          <Scan />
        </button>
        <button
          type="button"
          className="button quiet roomy"
          title={roomy ? "Bring the inspector back (g)" : "Give the graph all the room (g)"}
          onClick={() => onRoomy(!roomy)}
        >
          {roomy ? <Minimize2 /> : <Maximize2 />}
        </button>
      </footer>
    </section>
  );
}

function useStage(onTap: (id: string) => void) {
  const container = useRef<HTMLDivElement>(null);
  const [stage, setStage] = useState<Stage>();
  const tapped = useEffectEvent(onTap);
  const theme = useTheme();
  useEffect(() => {
    if (!container.current) return;
    const made = new Stage(container.current, (id) => tapped(id));
    setStage(made);
    return () => made.destroy();
  }, []);
  useEffect(() => {
    if (theme) stage?.restyle();
  }, [stage, theme]);
  return [container, stage] as const;
}
