import { Download } from "lucide-react";
import { useWhenCurrent } from "./outdated";

/** The browser reads the file some time after the click. */
const KEEP_MS = 60_000;

export function download(file: Blob, name: string) {
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_MS);
}

export function DownloadButton({ label, name, make }: { label: string; name: string; make: () => string }) {
  const [save, waiting] = useWhenCurrent(() => download(new Blob([make()]), name));
  return (
    <button
      type="button"
      className="button slim"
      title={waiting ? "Waiting for the answer" : `Download ${name}`}
      aria-busy={waiting}
      onClick={save}
    >
      <Download /> {label}
    </button>
  );
}
