import { type Hop, isWalk, type Trace } from "../api/types";
import { amend, useRoute } from "../app/navigation";
import { ChangeControl } from "../impact/ChangeControl";
import { Moment } from "../ui/Moment";
import { WholeName } from "../ui/Name";

/** What was asked, and which moment's graph answers it. */
export function Question({ trace, start }: { trace: Trace; start: Hop }) {
  const { asOf } = useRoute();
  return (
    <header className="asked">
      <p className="eyebrow">{isWalk(trace) ? "Walking back from" : "Blast radius of"}</p>
      <h1>
        <WholeName>{start.title}</WholeName>
        {trace.column && (
          <span className="asked-column">
            .<WholeName>{trace.column}</WholeName>
          </span>
        )}
      </h1>
      <p className="muted small">
        {start.context}
        {start.context && trace.as_of && " · "}
        {trace.as_of && (
          <>
            graph as of <Moment at={trace.as_of} />{" "}
          </>
        )}
        {asOf && (
          <button type="button" className="link" onClick={() => amend({ asOf: undefined })}>
            Follow the period
          </button>
        )}
      </p>
      {!isWalk(trace) && <ChangeControl impact={trace} />}
      {trace.caveats.map((caveat) => (
        <p key={caveat} className="banner small">
          {caveat}
        </p>
      ))}
    </header>
  );
}
