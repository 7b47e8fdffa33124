// Where the view of a run gets its results from.

import { get, path, request } from "../lib/api.js";

export function sourceOf(runId, signal) {
  return {
    async page(query) {
      const { data, headers } = await request("GET", path`/runs/${runId}/results`, { query, signal });
      return { results: data, total: Number(headers.get("X-Total-Count")) };
    },
    detail: (position) => get(path`/runs/${runId}/results/${position}`, {}, signal),
  };
}
