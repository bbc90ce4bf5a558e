import type { HttpBindings } from "@hono/node-server";
import type { Context } from "hono";
import type { Principal } from "../db/tables/tenants.ts";
import type { Reach } from "../tenants/reach.ts";
import type { Budgets } from "./memory/budgets.ts";

/** The operator runs the server and belongs to no tenant. */
export type Caller = Principal | "operator";

export interface GatewayEnv {
  Bindings: HttpBindings;
  Variables: {
    requestId: string;
    traceparent: string | undefined;
    /** The path of the route that matched, as the OpenAPI document has it. */
    route: string | undefined;
    caller: Caller;
    /** Every tenant that the caller is granted, that of `caller` among them. The operator has none. */
    reach: Reach | undefined;
    /** What to call them in front of others, if their sign-in says. It is stored only with what they say in a handoff. */
    callerName: string | undefined;
    budgets: Budgets;
    /** Whether the caller's key or token still holds. */
    stillValid: () => Promise<boolean>;
  };
}

export type Http = Context<GatewayEnv>;
