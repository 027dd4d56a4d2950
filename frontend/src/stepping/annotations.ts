/** Room for notes between the editor's lines. */

import { Compartment, StateEffect } from "@codemirror/state";
import { Decoration, EditorView, WidgetType } from "@codemirror/view";
import type { ModelStep } from "./types";

const slot = new Compartment();
/** Three lines. */
const LEAD_IN = 57;

// The editor lives in a shadow root, so its notes are styled here.
const theme = EditorView.theme({
  ".cm-line.parting-line": { background: "var(--failed-soft)", borderLeft: "3px solid var(--failed)" },
  ".cm-line.unusual-line": { background: "var(--warn-soft)", borderLeft: "3px dashed var(--warn)" },
  ".step": {
    display: "flex",
    flexWrap: "wrap",
    gap: "0 12px",
    padding: "0 8px 3px 22px",
    borderLeft: "3px solid transparent",
    color: "var(--muted)",
    font: "11px/17px var(--sans)",
    fontVariantNumeric: "tabular-nums",
    whiteSpace: "normal",
  },
  ".step[data-mark=parting]": { background: "var(--failed-soft)", borderLeftColor: "var(--failed)" },
  ".step[data-mark=unusual]": { background: "var(--warn-soft)", borderLeft: "3px dashed var(--warn)" },
  ".step b": { color: "var(--text)", fontWeight: "600" },
  ".step .kind": { minWidth: "34px", color: "var(--faint)", fontStyle: "italic" },
  ".step .finding": { flexBasis: "100%", color: "var(--warn)" },
  ".step[data-mark=parting] .finding": { color: "var(--failed)", fontWeight: "600" },
  ".step button": {
    padding: "0",
    border: "none",
    background: "none",
    color: "var(--accent)",
    font: "inherit",
    textDecoration: "underline",
    cursor: "pointer",
  },
});

class Note extends WidgetType {
  constructor(readonly element: HTMLElement) {
    super();
  }
  override toDOM() {
    return this.element;
  }
  override get estimatedHeight() {
    return 20;
  }
}

/** Puts each element under its step's last line, and returns what takes them away. */
export function annotate(
  view: EditorView,
  firstLine: number,
  notes: [ModelStep, HTMLElement][],
  parting?: ModelStep,
) {
  const { doc } = view.state;
  const lineAt = (number: number) => doc.line(Math.min(Math.max(number - firstLine + 1, 1), doc.lines));
  const ranges = notes.flatMap(([{ id, line, last_line, parts }, element]) => [
    Decoration.widget({ widget: new Note(element), block: true, side: id + 1 }).range(lineAt(last_line).to),
    ...Array.from({ length: parts ? last_line - line + 1 : 0 }, (_, offset) =>
      Decoration.line({ class: id === parting?.id ? "parting-line" : "unusual-line" }).range(
        lineAt(line + offset).from,
      ),
    ),
  ]);
  const extension = [theme, EditorView.decorations.of(Decoration.set(ranges, true))];
  const isKnown = slot.get(view.state) !== undefined;
  view.dispatch({
    effects: isKnown ? slot.reconfigure(extension) : StateEffect.appendConfig.of(slot.of(extension)),
  });
  if (parting) {
    const effects = EditorView.scrollIntoView(lineAt(parting.line).from, { y: "start", yMargin: LEAD_IN });
    view.dispatch({ effects });
  }
  return () => view.dispatch({ effects: slot.reconfigure([]) });
}
