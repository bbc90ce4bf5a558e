import type { Route } from "../route.ts";
import type { Services } from "../services.ts";
import type { OpenStreams } from "../stream/open-streams.ts";

export function threadRoutes(_services: Services, _streams: OpenStreams): Route[] {
  return [];
}
