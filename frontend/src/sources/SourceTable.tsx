import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { sourcesQuery, useMay } from "../api/queries";
import { InlineFailure } from "../ui/Failure";
import { Loading } from "../ui/Loading";
import { Moment } from "../ui/Moment";
import type { Source } from "./queries";
import { RetireDialog } from "./RetireDialog";

export function SourceTable() {
  const [page, setPage] = useState(1);
  const [retiring, setRetiring] = useState<Source>();
  const mayEdit = useMay("edit");
  const { data, error, refetch } = useQuery(sourcesQuery(page));
  if (error) return <InlineFailure error={error} retry={refetch} />;
  if (!data) return <Loading>Loading the sources</Loading>;
  return (
    <section aria-label="Known sources">
      <h2 className="eyebrow">
        Known sources <span className="amount">{data.count}</span>
      </h2>
      {data.count === 0 ? (
        <p className="muted">
          None yet. Upload one above, or run <code>walkback ingest PATH</code>.
        </p>
      ) : (
        <table className="source-table card">
          <thead>
            <tr>
              <th>Source</th>
              <th>Snapshots</th>
              <th>Latest</th>
              <th>
                <span className="unseen">State</span>
              </th>
            </tr>
          </thead>
          <tbody>
            {data.results.map((source) => (
              <tr key={source.id}>
                <td>
                  <strong>{source.label}</strong> <span className="mono faint">{source.key}</span>
                </td>
                <td>{source.snapshots}</td>
                <td>{source.last_snapshot_at ? <Moment at={source.last_snapshot_at} /> : "none"}</td>
                <td>
                  {source.retired ? (
                    <span className="muted">retired</span>
                  ) : (
                    mayEdit &&
                    !source.key.startsWith("page:") && (
                      <button
                        type="button"
                        className="link"
                        aria-label={`Retire ${source.label}`}
                        onClick={() => setRetiring(source)}
                      >
                        Retire
                      </button>
                    )
                  )}
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
      {(data.previous || data.next) && (
        <p className="pager">
          <button
            type="button"
            className="button"
            disabled={!data.previous}
            onClick={() => setPage(page - 1)}
          >
            Previous
          </button>
          <button type="button" className="button" disabled={!data.next} onClick={() => setPage(page + 1)}>
            Next
          </button>
        </p>
      )}
      {retiring && <RetireDialog source={retiring} onClose={() => setRetiring(undefined)} />}
    </section>
  );
}
