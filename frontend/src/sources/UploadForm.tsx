import { UploadCloud } from "lucide-react";
import { type DragEvent, useState } from "react";
import { count } from "../ui/words";
import { useUpload } from "./queries";

const DIALECTS =
  "athena bigquery clickhouse databricks duckdb hive mysql oracle postgres redshift snowflake spark sqlite trino tsql".split(
    " ",
  );

const nameOf = (files: File[]) =>
  (files.length === 1 ? files[0]?.name : undefined) ?? count(files.length, "file");

export function UploadForm() {
  const [dialect, setDialect] = useState("");
  const [source, setSource] = useState("");
  const [hovering, setHovering] = useState(false);
  const [refusals, setRefusals] = useState<string[]>([]);
  const { mutate, isPending, variables } = useUpload();

  const refuse = (name: string, why: string) => setRefusals((earlier) => [...earlier, `${name}: ${why}`]);

  function send(files: File[]) {
    if (files.length === 0) return;
    const onError = (error: Error) => refuse(nameOf(files), error.message);
    mutate({ files, dialect: dialect.trim(), source: source.trim() }, { onError });
  }
  function drop(event: DragEvent) {
    event.preventDefault();
    setHovering(false);
    setRefusals([]);
    const folders = [...event.dataTransfer.items]
      .map((item) => item.webkitGetAsEntry())
      .flatMap((entry) => (entry?.isDirectory ? entry.name : []));
    for (const name of folders) refuse(name, "this is a folder. Zip it, and drop the zip.");
    send([...event.dataTransfer.files].filter(({ name }) => !folders.includes(name)));
  }

  return (
    <section className="upload" aria-label="Upload">
      <label
        className={hovering ? "drop hovering" : "drop"}
        onDragOver={(event) => {
          event.preventDefault();
          setHovering(true);
        }}
        onDragLeave={() => setHovering(false)}
        onDrop={drop}
      >
        <UploadCloud />
        <strong aria-live="polite">
          {isPending ? `Sending ${nameOf(variables.files)}…` : "Drop files or a zip here, or click to choose"}
        </strong>
        <span className="muted">
          SQL, a dbt project or its artifacts, a BI tool's export, query history, checks, loads or
          lineage.yaml. Files chosen together are read together.
        </span>
        <input
          type="file"
          className="unseen"
          multiple
          onChange={({ target }) => {
            setRefusals([]);
            send([...(target.files ?? [])]);
            target.value = "";
          }}
        />
      </label>
      <div className="upload-options">
        <label>
          <span className="muted">SQL dialect</span>
          <input
            list="dialects"
            placeholder="detect"
            value={dialect}
            onChange={({ target }) => setDialect(target.value)}
          />
        </label>
        <label>
          <span className="muted">Source name</span>
          <input
            placeholder="from the content"
            value={source}
            onChange={({ target }) => setSource(target.value)}
          />
        </label>
        <datalist id="dialects">
          {DIALECTS.map((name) => (
            <option key={name} value={name} />
          ))}
        </datalist>
      </div>
      {refusals.map((refusal) => (
        <p key={refusal} className="banner failed" role="alert">
          {refusal}
        </p>
      ))}
    </section>
  );
}
