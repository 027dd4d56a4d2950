import type { EditorView } from "@codemirror/view";
import { type ReactNode, useEffect, useRef, useState } from "react";
import type { StatementDetail } from "../api/types";
import { openEditor, seekLine } from "./editor";

/** A line within a statement's text. */
export interface Jump {
  statement: string;
  line: number;
}

const NONE: number[] = [];

interface Props {
  statement: StatementDetail;
  valueLines?: number[];
  rowLines?: number[];
  jump?: Jump;
  /** What is drawn between the lines. */
  children?: (view: EditorView) => ReactNode;
}

export function SqlView({
  statement: { text, dialect, line },
  valueLines = NONE,
  rowLines = NONE,
  jump,
  children,
}: Props) {
  const host = useRef<HTMLDivElement>(null);
  const [view, setView] = useState<EditorView>();
  useEffect(() => {
    if (!host.current) return;
    const opened = openEditor(host.current, { text, dialect, line }, valueLines, rowLines);
    setView(opened);
    return () => opened.destroy();
  }, [text, dialect, line, valueLines, rowLines]);
  useEffect(() => {
    if (view && jump) seekLine(view, jump.line);
  }, [view, jump]);
  return (
    <>
      <div ref={host} className="sql" />
      {view && children?.(view)}
    </>
  );
}
