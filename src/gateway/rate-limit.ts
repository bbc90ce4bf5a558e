import type { Queries } from "../db/database.ts";
import { Refusal } from "../db/refusal.ts";
import { countRequest } from "../tenants/rate.ts";
import { reachesSeveral } from "../tenants/reach.ts";
import type { Http } from "./context.ts";
import { minuteCounter, PER_MINUTE } from "./minute-counter.ts";
import type { SignIn } from "./sign-ins.ts";

/**
 * Makes the function that counts a request against its tenant, or refuses. An inbox across tenants is read whenever any of them has
 * news, so it counts against its reader: otherwise one tenant's customers could use up another's rate.
 */
export function rateLimiter(queries: Queries): (http: Http, signIn: SignIn) => Promise<void> {
  const countReader = minuteCounter();
  return async (http, { principal, reach, limits }) => {
    const refuse = (seconds: number, limit: string): never => {
      http.header("retry-after", String(seconds));
      throw new Refusal("too_many", `${limit} a minute. Try again in ${seconds} seconds.`);
    };
    if (http.req.method === "GET" && http.req.query("tenants") === "all" && reach && reachesSeveral(reach)) {
      const wait = countReader(principal.user, performance.now());
      if (wait) refuse(wait, `You may read across tenants ${PER_MINUTE} times`);
      return;
    }
    const perMinute = limits.requests_per_minute;
    const wait = perMinute && (await countRequest(queries, principal.tenant, perMinute));
    if (wait) refuse(wait, `This tenant may make ${perMinute} requests`);
  };
}
