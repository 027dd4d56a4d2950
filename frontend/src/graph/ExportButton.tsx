import { Download } from "lucide-react";
import { use, useState } from "react";
import { useRoute } from "../app/navigation";
import { Dialog } from "../ui/Dialog";
import { download } from "../ui/DownloadButton";
import { Outdated } from "../ui/outdated";

const FORMATS = [
  ["json", "JSON", "Every hop and column edge."],
  ["graphml", "GraphML", "For Gephi, yEd or networkx."],
  ["mermaid", "Mermaid", "For a README or a post-mortem."],
  ["neo4j", "Neo4j", "CSV files for its bulk import."],
] as const;

export function ExportButton({ png }: { png: () => Promise<Blob> | undefined }) {
  const { ref, period, asOf, direction } = useRoute();
  const [open, setOpen] = useState(false);
  const outdated = use(Outdated);
  const query = Object.entries({ ref, period, as_of: asOf, forward: direction === "forward" ? "true" : "" });
  const address = (to: string) =>
    `/api/export?${new URLSearchParams([...query.filter((pair): pair is [string, string] => Boolean(pair[1])), ["to", to]])}`;
  return (
    <>
      <button type="button" className="button quiet" title="Export" onClick={() => setOpen(true)}>
        <Download />
      </button>
      {open && (
        <Dialog title="Export" onClose={() => setOpen(false)}>
          <div className="export-formats">
            <p className="chips">
              <button
                type="button"
                className="button"
                disabled={outdated}
                onClick={() => png()?.then((file) => download(file, "lineage.png"))}
              >
                <Download /> PNG
              </button>
              <span className="muted">The picture as it is drawn.</span>
            </p>
            {FORMATS.map(([to, name, use]) => (
              <p key={to} className="chips">
                <a className="button" href={address(to)} download>
                  <Download /> {name}
                </a>
                <span className="muted">{use}</span>
              </p>
            ))}
          </div>
        </Dialog>
      )}
    </>
  );
}
