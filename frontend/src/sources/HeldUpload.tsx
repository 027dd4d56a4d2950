import { useState } from "react";
import { useMay } from "../api/queries";
import type { components } from "../api/schema";
import { ShortList } from "../ui/ShortList";
import { sent, useUpload } from "./queries";

interface Props {
  job: number;
  hold: components["schemas"]["Hold"];
  ending: string[];
}

export function HeldUpload({ job, hold, ending }: Props) {
  const mayIngest = useMay("ingest");
  const { mutate, error, isPending, isSuccess } = useUpload();
  const [name, setName] = useState("");
  const files = sent.get(job);
  const lost = ending.length > 0 ? ending : hold.lost;
  const decide = (choice: { accept: string } | { source: string }) =>
    files && mutate({ ...files, ...choice }, { onSuccess: () => sent.delete(job) });
  return (
    <div className="banner warn held">
      <p>
        <strong>Nothing was stored.</strong> {hold.reason} {lost.length > 0 && "These would end:"}
      </p>
      <ShortList of={lost} limit={6} className="mono">
        {(node) => <li key={node}>{node}</li>}
      </ShortList>
      {mayIngest && files && !isSuccess ? (
        <form
          className="choices"
          onSubmit={(event) => {
            event.preventDefault();
            decide({ source: name.trim() });
          }}
        >
          <button
            type="button"
            className="button"
            disabled={isPending}
            onClick={() => decide({ accept: hold.id })}
          >
            {lost.length > 0 ? "Accept the loss" : "Accept and replace"}
          </button>
          <input
            aria-label="Name of a new source"
            placeholder="or name a new source"
            value={name}
            onChange={({ target }) => setName(target.value)}
          />
          <button type="submit" className="button" disabled={isPending || !name.trim()}>
            Keep both
          </button>
        </form>
      ) : (
        !isSuccess && (
          <p>
            To decide, choose the files again, or repeat the command with <code>--accept</code>.
          </p>
        )
      )}
      {error && <p role="alert">{error.message}</p>}
    </div>
  );
}
