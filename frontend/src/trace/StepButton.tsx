import { type ComponentProps, useEffect, useRef } from "react";
import type { Stepping } from "./useStepping";

type Props = { node: string; stepping: Stepping } & ComponentProps<"button">;

/** A row that the arrow keys step onto. The selected one stays in view, and takes the focus from another row. */
export function StepButton({ node, stepping, ...rest }: Props) {
  const button = useRef<HTMLButtonElement>(null);
  const selected = node === stepping.selected.node;
  // On arrival the question and its suspects matter more than the first row, which may lie below them.
  const arrivedOn = useRef(selected && node === stepping.trace.hops[0]?.node);
  useEffect(() => {
    arrivedOn.current &&= selected;
    if (!selected || arrivedOn.current || stepping.clicked.current) return;
    button.current?.scrollIntoView({ block: "nearest" });
    if (document.activeElement?.matches(".hop")) button.current?.focus();
  }, [selected, stepping.clicked]);
  return (
    <button
      ref={button}
      type="button"
      title={node}
      aria-current={selected}
      tabIndex={selected ? 0 : -1}
      onClick={() => stepping.open(node)}
      onPointerEnter={() => stepping.prefetch(node)}
      {...rest}
    />
  );
}
