import { pythonLanguage } from "@codemirror/lang-python";
import { MSSQL, MySQL, PostgreSQL, type SQLDialect, SQLite, StandardSQL } from "@codemirror/lang-sql";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorState, type Extension, StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import type { StatementDetail } from "../api/types";

const DIALECTS = new Map<string, SQLDialect>([
  ["mysql", MySQL],
  ["bigquery", MySQL], // For its backticks and # comments.
  ["sqlite", SQLite],
  ["tsql", MSSQL],
]);

/** In place of a dialect, for a hop that is written in Python. */
export const PYTHON = "python";

const colours = HighlightStyle.define([
  { tag: tags.keyword, color: "var(--sql-keyword)" },
  { tag: [tags.string, tags.number, tags.bool, tags.null], color: "var(--sql-literal)" },
  { tag: tags.comment, color: "var(--faint)" },
]);

// The editor lives in a shadow root, out of reach of the page's stylesheet but not of its tokens.
const theme = EditorView.theme({
  "&": { height: "100%", maxHeight: "inherit", fontSize: "12px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": {
    fontFamily: "var(--mono)",
    fontVariantLigatures: "none",
    lineHeight: "19px",
    overflow: "auto",
    scrollbarWidth: "thin",
  },
  ".cm-gutters": { background: "var(--panel)", color: "var(--faint)", border: "none" },
  ".cm-lineNumbers .cm-gutterElement": { minWidth: "38px", padding: "0 10px 0 8px" },
  ".cm-line": { borderLeft: "3px solid transparent", paddingLeft: "9px" },
  ".value-line": { background: "var(--accent-soft)", borderLeftColor: "var(--accent)" },
  ".row-line": { background: "var(--sunken)", borderLeft: "3px dotted var(--edge)" },
  ".sought-line": { background: "var(--warn-soft)", outline: "1px solid var(--warn)", outlineOffset: "-1px" },
});

/** Four lines. */
const LEAD_IN = 76;

const seek = StateEffect.define<number>();

const soughtLine = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(marks, { effects, docChanged }) {
    if (docChanged) return Decoration.none;
    const sought = effects.find((effect) => effect.is(seek));
    return sought ? Decoration.set(Decoration.line({ class: "sought-line" }).range(sought.value)) : marks;
  },
  provide: (field) => EditorView.decorations.from(field),
});

function markLines(lines: number[], className: string): Extension {
  return EditorView.decorations.compute([], ({ doc }) => {
    const within = lines.filter((line) => line >= 1 && line <= doc.lines);
    return Decoration.set(
      within.map((line) => Decoration.line({ class: className }).range(doc.line(line).from)),
      true,
    );
  });
}

const startOf = ({ doc }: EditorState, line: number) => doc.line(Math.min(Math.max(line, 1), doc.lines)).from;

/** What the SQL on show and the SQL being edited share. */
export function sqlLook(dialect: string, firstLine: number): Extension {
  return [
    dialect === PYTHON ? pythonLanguage : (DIALECTS.get(dialect) ?? (dialect ? PostgreSQL : StandardSQL)),
    syntaxHighlighting(colours),
    lineNumbers({ formatNumber: (number) => String(number + firstLine - 1) }),
    soughtLine,
    theme,
    EditorView.lineWrapping,
  ];
}

/** A shadow root lets CodeMirror adopt its styles, where it would otherwise need an inline stylesheet. */
export function openEditor(
  host: HTMLElement,
  { text, dialect, line }: Pick<StatementDetail, "text" | "dialect" | "line">,
  valueLines: number[],
  rowLines: number[],
): EditorView {
  const root = host.shadowRoot ?? host.attachShadow({ mode: "open" });
  const state = EditorState.create({
    doc: text,
    extensions: [
      sqlLook(dialect, line),
      markLines(valueLines, "value-line"),
      markLines(
        rowLines.filter((each) => !valueLines.includes(each)),
        "row-line",
      ),
      EditorView.editable.of(false),
      EditorState.readOnly.of(true),
      EditorView.contentAttributes.of({ tabindex: "0", "aria-label": dialect === PYTHON ? "Python" : "SQL" }),
    ],
  });
  const view = new EditorView({ state, root, parent: root });
  const first = Math.min(...(valueLines.length > 0 ? valueLines : rowLines));
  if (Number.isFinite(first)) scrollWithin(view, startOf(state, first));
  return view;
}

/** Scrolls the editor alone: on a narrow screen the page around it must stay put. */
function scrollWithin(view: EditorView, position: number) {
  view.requestMeasure({
    read() {
      const { top } = view.lineBlockAt(position);
      return top < view.scrollDOM.clientHeight * 0.7 ? 0 : top - LEAD_IN;
    },
    write: (top) => view.scrollDOM.scrollTo({ top }),
  });
}

export function seekLine(view: EditorView, line: number) {
  const position = startOf(view.state, line);
  view.dispatch({ effects: [seek.of(position), EditorView.scrollIntoView(position, { y: "center" })] });
}
