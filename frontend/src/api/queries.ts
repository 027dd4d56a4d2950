import { keepPreviousData, QueryClient, queryOptions, useQuery } from "@tanstack/react-query";
import type { Route } from "../app/route";
import { ApiError, api, unwrap } from "./client";
import { fromOutline } from "./outline";
import { isWalk, type Job, type Tagging, type Trace, type WalkOutline } from "./types";

const POLL_MS = 600;
/** As often as the incident rule runs. */
export const REFRESH_MS = 60_000;

export const queryClient = new QueryClient({
  defaultOptions: {
    queries: {
      staleTime: 60_000,
      // The server is often on loopback, where the browser's "offline" means nothing.
      networkMode: "always",
      retry: (failures, error) => failures < 1 && error instanceof ApiError && error.status === 0,
    },
    mutations: { networkMode: "always" },
  },
});

export function useOverview() {
  return useQuery({ queryKey: ["overview"], queryFn: () => unwrap(api.GET("/api/overview")) });
}

export function useMay(right: "admin" | "edit" | "ingest" | "probe"): boolean {
  return useOverview().data?.rights.includes(right) ?? false;
}

export function dashboardQuery(ref: string, period: string | undefined) {
  return queryOptions({
    queryKey: ["dashboard", ref, period],
    queryFn: ({ signal }) =>
      unwrap(api.GET("/api/dashboard", { params: { query: { ref, period } }, signal })),
    placeholderData: keepPreviousData,
  });
}

export function searchQuery(q: string) {
  return queryOptions({
    queryKey: ["search", q],
    queryFn: ({ signal }) => unwrap(api.GET("/api/search", { params: { query: { q } }, signal })),
    enabled: q !== "",
    placeholderData: keepPreviousData,
  });
}

export function traceQuery({ ref, direction, period, symptom, asOf, versus, change, to, hop }: Route) {
  const moment = { ref, period, as_of: asOf };
  const [back, forward] = [
    { ...moment, symptom, versus },
    { ...moment, change, to },
  ];
  return queryOptions({
    queryKey: ["trace", direction, direction === "back" ? back : forward],
    queryFn: async ({ signal, client, queryKey }): Promise<Trace> => {
      if (direction !== "back") return unwrap(api.GET("/api/impact", { params: { query: forward }, signal }));
      // Only a first load is in short. Later ones replace it whole, so that no view mixes two builds.
      // The casts are needed since the client's types widen a pair of numbers to a list.
      if (client.getQueryData(queryKey))
        return unwrap(api.GET("/api/walk", { params: { query: back }, signal })) as Promise<Trace>;
      const short = unwrap(api.GET("/api/walk/outline", { params: { query: { ...back, hop } }, signal }));
      return fromOutline((await short) as WalkOutline);
    },
    // A replay on show must learn of later loads and edits.
    refetchInterval: ({ state: { data } }) => (data && isWalk(data) && data.replay ? REFRESH_MS : false),
    placeholderData: keepPreviousData,
  });
}

/** Fetches what the outline of the walk on show left out. One hop would cost the server as much as all. */
export function completeWalk() {
  void queryClient.refetchQueries({ queryKey: ["trace", "back"], type: "active" }, { cancelRefetch: false });
}

/** A hop's details, at the moment that its trace shows, or else as they are now. */
export function nodeQuery(ref: string, trace?: Trace) {
  const query = { ref, period: trace?.period.label, as_of: trace?.as_of ?? undefined };
  return queryOptions({
    queryKey: ["node", query],
    queryFn: () => unwrap(api.GET("/api/node", { params: { query } })),
  });
}

export function tagsQuery() {
  return queryOptions({ queryKey: ["tags"], queryFn: () => unwrap(api.GET("/api/tags")) });
}

/** Resolves once the page shows the result. */
export async function setTag(body: Tagging) {
  await unwrap(api.POST("/api/tags", { body }));
  await Promise.all(["node", "tags"].map((key) => queryClient.invalidateQueries({ queryKey: [key] })));
}

export function durationsQuery({ ref, period, asOf }: Route) {
  const query = { ref, period, as_of: asOf };
  return queryOptions({
    queryKey: ["durations", query],
    queryFn: () => unwrap(api.GET("/api/durations", { params: { query } })),
  });
}

export const isActive = (job: Job) => job.status === "queued" || job.status === "running";

export function jobsQuery() {
  return queryOptions({
    queryKey: ["jobs"],
    queryFn: () => unwrap(api.GET("/api/jobs")),
    staleTime: 0,
    refetchInterval: ({ state }) => (state.data?.results.some(isActive) ? POLL_MS : false),
  });
}

export function sourcesQuery(page: number) {
  return queryOptions({
    queryKey: ["sources", page],
    queryFn: () => unwrap(api.GET("/api/sources", { params: { query: { page } } })),
    placeholderData: keepPreviousData,
  });
}

export interface Upload {
  files: File[];
  dialect: string;
  source: string;
  /** The id of the hold to let through. */
  accept?: string;
}

export function upload({ files, dialect, source, accept }: Upload): Promise<Job> {
  const form = new FormData();
  for (const file of files) form.append("file", file);
  if (accept) form.set("accept", accept);
  if (dialect) form.set("dialect", dialect);
  if (source) form.set("source", source);
  // The schema types a file as a string; a FormData body is sent as it is.
  return unwrap(api.POST("/api/jobs", { body: form as never }));
}
