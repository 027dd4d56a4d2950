import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { createPortal } from "react-dom";
import { api, unwrap } from "../api/client";
import type { Replay, Walk } from "../api/types";
import { QueryText, Unanswered } from "../probes/Queries";
import type { ReplayQuery } from "../probes/types";
import { Dialog } from "../ui/Dialog";
import { InlineFailure } from "../ui/Failure";
import { Loading } from "../ui/Loading";
import { count } from "../ui/words";
import { ReplayStamp } from "./ReplayStamp";

const OPEN_AT_ONCE = 3;

type Filter = (query: ReplayQuery) => boolean;

interface Props {
  walk: Walk;
  only?: Filter;
  /** Says whose queries they are, where several buttons read alike. */
  label?: string;
  children: ReactNode;
}

/** Opens the queries behind one claim. It is left out for someone who cannot see them. */
export function QueriesButton({ walk: { replay, figures_withheld }, only, label, children }: Props) {
  const [open, setOpen] = useState(false);
  if (!replay || figures_withheld) return null;
  return (
    <>
      <button type="button" className="link sample-link" aria-label={label} onClick={() => setOpen(true)}>
        {children}
      </button>
      {open &&
        createPortal(
          <QueriesDialog replay={replay} only={only} onClose={() => setOpen(false)} />,
          document.body,
        )}
    </>
  );
}

function QueriesDialog({ replay, only, onClose }: { replay: Replay; only?: Filter; onClose: () => void }) {
  const { data, error, refetch } = useQuery({
    queryKey: ["replay", replay.id, replay.at],
    queryFn: () => unwrap(api.GET("/api/probes/replays/{id}", { params: { path: { id: replay.id } } })),
  });
  const queries = data?.queries.filter((query) => only?.(query) ?? true);
  return (
    <Dialog title="Queries that were run" onClose={onClose}>
      <div className="probe-sheet">
        {error && <InlineFailure error={error} retry={refetch} />}
        {!queries && !error && <Loading>Loading the queries</Loading>}
        {queries && (
          <p className="muted small">
            {count(queries.length, "query", "queries")} to the warehouse “{replay.warehouse}”,{" "}
            <ReplayStamp replay={replay} />
          </p>
        )}
        <ol className="queries">
          {queries?.map((query, index) => (
            <li key={index}>
              <details className="fold" open={queries.length <= OPEN_AT_ONCE}>
                <summary>
                  <strong>{query.purpose}</strong> {query.node} <span className="faint">{ending(query)}</span>
                </summary>
                {query.error && <Unanswered error={query.error} />}
                {query.sql && <QueryText sql={query.sql} />}
              </details>
            </li>
          ))}
        </ol>
      </div>
    </Dialog>
  );
}

function ending({ error, rows, seconds }: ReplayQuery): string {
  return error ? "failed" : `${count(rows, "row")} · ${seconds.toFixed(2)} s`;
}
