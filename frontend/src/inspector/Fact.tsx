import { type ReactNode, useEffect, useRef } from "react";
import type { Evidence } from "../api/types";

const FLASH_MS = 1200;

interface Props {
  label: string;
  /** The evidence whose link led here. */
  sought?: Evidence;
  children: ReactNode;
}

/** Whether the evidence is about this check, note or change. */
export const cites = (evidence: Evidence | undefined, { id }: { id: string }) =>
  Boolean(id) && evidence?.subject === id;

export function Fact({ label, sought, children }: Props) {
  const section = useRef<HTMLElement>(null);
  useEffect(() => {
    if (!sought) return;
    section.current?.scrollIntoView({ block: "nearest" });
    section.current?.querySelector('[data-cited="true"]')?.scrollIntoView({ block: "nearest" });
    section.current?.animate([{ background: "var(--accent-soft)" }, {}], FLASH_MS);
  }, [sought]);
  return (
    <section ref={section} className="fact" aria-label={label}>
      <h3>{label}</h3>
      <div>{children}</div>
    </section>
  );
}
