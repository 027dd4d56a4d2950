import { Plus } from "lucide-react";
import { type MouseEvent, memo } from "react";
import type { Hop, Timing } from "../api/types";
import { CardFigure } from "../replay/HopFigure";
import { Flags } from "../trace/Flags";
import { doubtAbout } from "../trace/labels";
import type { Mark } from "../trace/marks";
import { EffectMark } from "../ui/Effect";
import { KindIcon } from "../ui/KindIcon";
import { Status } from "../ui/Status";
import { columnLines, groupLabel, titleLines } from "./cards";
import type { Box } from "./layout";
import type { Group } from "./picture";
import { describeTiming } from "./times";

const place = ({ x, y, width, height }: Box) => ({ left: x - width / 2, top: y - height / 2, width, height });

const WHY_FOLDED: Record<Group["reason"], string> = {
  rows: "They only decide which rows count",
  more: "There was no room for them",
};

interface HopProps extends Mark {
  hop: Hop;
  box: Box;
  dense: boolean;
  selected: boolean;
  /** Under the lens of run times; null where it has no load. */
  timing?: Timing | null;
}

/** Hidden from screen readers: the hop list says the same, in order. */
export const HopCard = memo(function HopCard({ hop, box, dense, selected, timing, ...mark }: HopProps) {
  const doubt = doubtAbout(hop) ?? (hop.ending === "stops" && !dense ? "stops here" : undefined);
  const { effect } = mark;
  // On a low card the mark takes the columns' place, which "unknown" is not worth.
  const reading = dense && mark.reading?.standing === "unknown" ? undefined : mark.reading;
  const lines = dense && reading ? [] : columnLines(hop, dense);
  return (
    <div
      className={effect || timing !== undefined ? "node" : `node ${hop.state.status}`}
      data-pace={timing?.pace}
      data-effect={effect}
      style={place(box)}
      title={[hop.node, hop.state.summary, hop.columns.join(", ")].filter(Boolean).join("\n")}
      data-selected={selected}
      data-rows-only={!hop.on_value_path}
      aria-hidden="true"
    >
      <span className="node-title">
        <KindIcon kind={hop.kind} />
        <strong>
          {titleLines(hop, dense).map((line, index) => (
            <span key={index} className="clip">
              {line}
            </span>
          ))}
        </strong>
      </span>
      {lines.map(({ text, more }) => (
        <span key={text} className="node-column mono">
          <span className="clip">{text}</span>
          {more > 0 && <span className="faint">+{more}</span>}
        </span>
      ))}
      {dense && doubt && <span className="tag warn">{doubt}</span>}
      {reading && !(dense && doubt) && <CardFigure reading={reading} />}
      {effect === "changed" || effect === "not affected" ? (
        <span className="status">{effect}</span>
      ) : effect ? (
        <EffectMark effect={effect} />
      ) : timing !== undefined ? (
        <span className="status pace">{timing ? describeTiming(timing) : "no run"}</span>
      ) : (
        <Status status={hop.state.status} />
      )}
      <span className="node-flags">
        {!dense && <span className="node-kind">{hop.ending === "production" ? "production" : hop.kind}</span>}
        <Flags {...mark} doubt={dense ? undefined : doubt} />
      </span>
    </div>
  );
});

export function GroupCard({ group, box, onOpen }: { group: Group; box: Box; onOpen: () => void }) {
  // A pointer's click arrives as a tap on the canvas, which can tell it from a drag.
  const byKeyboard = (event: MouseEvent) => event.detail === 0 && onOpen();
  return (
    <button
      type="button"
      className="node-group"
      style={place(box)}
      title={`${WHY_FOLDED[group.reason]}. Click to draw them.`}
      onClick={byKeyboard}
    >
      <Plus />
      {groupLabel(group)}
    </button>
  );
}
