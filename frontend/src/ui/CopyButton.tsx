import { Check, Copy, type LucideIcon } from "lucide-react";
import { useEffect, useState } from "react";
import { useKeys } from "../app/useKeys";
import { useWhenCurrent } from "./outdated";

interface Props {
  text: string;
  label: string;
  icon?: LucideIcon;
  shortcut?: string;
  small?: boolean;
}

export function CopyButton({ text, label, icon: Icon = Copy, shortcut, small }: Props) {
  const [copied, setCopied] = useState(false);
  useEffect(() => {
    if (!copied) return;
    const timer = setTimeout(() => setCopied(false), 1500);
    return () => clearTimeout(timer);
  }, [copied]);

  async function write() {
    try {
      await navigator.clipboard.writeText(text);
      setCopied(true);
    } catch {
      // Browsers keep the clipboard from pages served over plain HTTP.
      prompt("Copy this:", text);
    }
  }
  const [copy, waiting] = useWhenCurrent(write);
  useKeys(shortcut ? { [shortcut]: copy } : {});

  return (
    <button
      type="button"
      className={small ? "button slim" : "button"}
      aria-busy={waiting}
      onClick={copy}
      title={shortcut && `${label} (${shortcut})`}
    >
      {copied ? <Check /> : <Icon />}
      <span aria-live="polite">{copied ? "Copied" : label}</span>
    </button>
  );
}
