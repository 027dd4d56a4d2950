import { queryOptions, useMutation } from "@tanstack/react-query";
import { api, unwrap } from "../api/client";
import { jobsQuery, queryClient, type Upload, upload } from "../api/queries";
import type { components } from "../api/schema";

export type Feed = components["schemas"]["FeedReport"];
export type Source = components["schemas"]["Source"];
export type FeedAction = "pull" | "accept" | "discard";

const BUSY_POLL_MS = 1500;
const IDLE_POLL_MS = 20_000;

export function feedsQuery() {
  return queryOptions({
    queryKey: ["feeds"],
    queryFn: () => unwrap(api.GET("/api/feeds")),
    staleTime: 0,
    refetchInterval: ({ state }) =>
      state.data?.feeds.some((feed) => feed.running || feed.due) ? BUSY_POLL_MS : IDLE_POLL_MS,
  });
}

export async function actOn({ name, hold }: Feed, action: FeedAction) {
  try {
    await unwrap(api.POST(`/api/feeds/${action}`, { body: { name, hold: hold?.id ?? "" } }));
  } finally {
    await queryClient.invalidateQueries(feedsQuery());
  }
}

/** What this page sent, by job. The server keeps no upload, so accepting a held one sends it again. */
export const sent = new Map<number, Upload>();

export function useUpload() {
  return useMutation({
    mutationFn: upload,
    onSuccess: (job, files) => {
      sent.set(job.id, files);
      return queryClient.invalidateQueries(jobsQuery());
    },
  });
}

export async function retire(source: Source) {
  await unwrap(api.POST("/api/sources/retire", { body: { source: source.key } }));
  await queryClient.invalidateQueries();
}
