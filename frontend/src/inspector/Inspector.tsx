import "./inspector.css";
import { useQuery } from "@tanstack/react-query";
import { useMemo, useState } from "react";
import { nodeQuery } from "../api/queries";
import { type Evidence, type Hop, isWalk, type NodeDetail } from "../api/types";
import { FindRowButton } from "../fate/FindRow";
import { NodeIncidents } from "../incidents/IncidentList";
import { hasRows, SampleButton } from "../probes/Sample";
import { Figures } from "../replay/Figures";
import type { Stepping } from "../trace/useStepping";
import { InlineFailure } from "../ui/Failure";
import { Loading } from "../ui/Loading";
import { Banners } from "./Banners";
import { Changes } from "./Changes";
import { Consequence, jumpTo } from "./Consequence";
import { Definition } from "./Definition";
import { Fact } from "./Fact";
import { Hazards } from "./Hazards";
import { InspectorHead } from "./InspectorHead";
import { Reads } from "./Reads";
import { Runs } from "./Runs";
import type { Jump } from "./SqlView";
import { Checks, Loads } from "./State";
import { Suspicion } from "./Suspicion";

export function Inspector({ stepping }: { stepping: Stepping }) {
  return (
    <section className="inspector" aria-label="Inspector">
      <InspectorHead stepping={stepping} />
      <Body key={stepping.selected.node} stepping={stepping} />
    </section>
  );
}

function Body({ stepping }: { stepping: Stepping }) {
  const { trace, selected, hop } = stepping;
  const entry = !isWalk(trace) && trace.change ? stepping.affected.get(selected.node) : undefined;
  // A test is no node, so the table that it runs on is shown.
  const { data: detail, error, refetch } = useQuery(nodeQuery(entry?.runs_on || selected.node, trace));
  const [jump, setJump] = useState<Jump>();
  // The SQL opens at the line that the change touches.
  const touched = useMemo(
    () => (entry && detail && !detail.approximate ? jumpTo(entry, detail) : undefined),
    [entry, detail],
  );
  // Which statement opens, and which of its lines are marked, depends on the hop.
  const ready = detail && !hop?.outlined;
  return (
    <div className="inspector-body">
      <div className="facts">
        {isWalk(trace) ? (
          <Suspicion walk={trace} stepping={stepping} />
        ) : (
          <Consequence impact={trace} stepping={stepping} detail={detail} onJump={setJump} />
        )}
        {hop?.outlined && <Loading>Loading its hazards, checks and loads</Loading>}
        {hop && !hop.outlined && <Facts hop={hop} stepping={stepping} detail={detail} onJump={setJump} />}
      </div>
      <div className="definition">
        {ready && <Definition hop={hop} detail={detail} jump={jump ?? touched} stepping={stepping} />}
        {error && <InlineFailure error={error} retry={refetch} />}
        {!ready && !error && <Loading>Loading its SQL and columns</Loading>}
      </div>
    </div>
  );
}

interface FactsProps {
  hop: Hop;
  stepping: Stepping;
  detail: NodeDetail | undefined;
  onJump: (jump: Jump) => void;
}

function Facts({ hop, stepping, detail, onJump }: FactsProps) {
  const { trace } = stepping;
  const walk = isWalk(trace) ? trace : undefined;
  const sought = (kind: Evidence["kind"]) => (stepping.sought?.kind === kind ? stepping.sought : undefined);
  const history = { strips: detail?.strips, period: trace.period.label };
  return (
    <>
      <Banners hop={hop} detail={detail} walking={walk !== undefined} />
      {!walk && <Reads hop={hop} stepping={stepping} />}
      <Fact label="Holds">
        <p>
          {hop.holds || <span className="muted">Not known.</span>}{" "}
          {walk && hasRows(hop) && (
            <SampleButton node={hop.node} stepping={stepping}>
              Sample rows
            </SampleButton>
          )}
          {"\u2002"}
          {walk && hasRows(hop) && <FindRowButton node={hop.node} stepping={stepping} />}
        </p>
      </Fact>
      {walk && <Figures walk={walk} stepping={stepping} sought={sought("probe")} />}
      {walk && (
        <Changes changes={walk.changes.filter(({ node }) => node === hop.node)} sought={sought("change")} />
      )}
      <Hazards
        notes={hop.could_corrupt}
        walk={walk}
        detail={detail}
        sought={sought("hazard")}
        onJump={onJump}
      />
      <Checks checks={hop.state.checks} sought={sought("check")} {...history} />
      <Loads state={hop.state} sought={sought("load")} {...history} />
      <NodeIncidents node={hop.node} trace={trace} />
      <Runs hop={hop} period={trace.period.label} />
      {walk && <Reads hop={hop} stepping={stepping} />}
    </>
  );
}
