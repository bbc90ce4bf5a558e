import type { Route } from "../route.ts";
import type { Services } from "../services.ts";

export function memoryStoreRoutes(_services: Services): Route[] {
  return [];
}
