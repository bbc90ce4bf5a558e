import { makeCatalog } from "../../agents/catalog.ts";
import { configAgents } from "../../agents/config-agents.ts";
import { checkConfig } from "../../config/check.ts";
import type { Customer } from "../../config/define.ts";
import { loadConfig } from "../../config/load.ts";
import type { PastCall } from "../../config/policy-types.ts";
import type { CallRecord } from "../../gate/replay/records.ts";
import type { Trial } from "../../gate/replay/rejudge.ts";
import { allowancesIn, Replay } from "../../gate/replay/replay.ts";
import { Api, ApiError, pathOf, type Query } from "../api.ts";
import { Exit } from "../exit.ts";
import type { ReplayFlags } from "../policy.ts";
import { tell } from "../terminal.ts";
import { Report } from "./report.ts";

const PAGE = 1000;
/** A call that starts inside a window was judged a moment before. */
const LEAD_MS = 60_000;

/** Prints what the config would change, and gives the number of those calls. */
export async function replayCalls(flags: ReplayFlags): Promise<number> {
  const report = new Report(flags);
  const config = checkConfig(await loadConfig(flags.config));
  // Nothing is signed or encrypted here, so it needs no secret.
  const catalog = makeCatalog(config, configAgents(config), true, "none");
  const api = new Api("operator");
  const since = new Date(flags.since);
  const longest = Math.max(
    0,
    ...allowancesIn(catalog).map(({ withinMs }) => (withinMs ?? Number.POSITIVE_INFINITY) + LEAD_MS),
  );
  const from = new Date(Math.max(0, since.getTime() - longest)).toISOString();

  for (const tenant of await tenantsOf(api, flags.tenant)) {
    const path = pathOf("tenants", tenant.id, "recorded_calls");
    let lost: unknown;
    const history: Trial["history"] = async (seq, filter) => {
      const { data } = await api
        .get<{ data: PastCall[] }>(`${path}/${seq}/history`, filter as Query)
        .catch((error: unknown) => {
          // Only a bad filter is the rule's own failure.
          if (!(error instanceof ApiError && error.status === 400)) lost = error;
          throw error;
        });
      return data.map((call) => ({ ...call, at: new Date(call.at) }));
    };
    const replay = new Replay({ catalog, rules: config.rules, tenant, history }, since, report.listenerFor(tenant.id));
    for await (const records of api.pages<CallRecord>(path, { "created_at[gte]": from, limit: PAGE })) {
      for (const record of records) {
        await replay.take(record);
        if (lost) throw lost;
      }
      await report.flush();
    }
  }
  return report.finish();
}

async function tenantsOf(api: Api, named: string[] | undefined): Promise<Customer["tenant"][]> {
  const { tenant: own } = await api.get<{ tenant: { id: string } | null }>("me");
  const wanted = named && [...new Set(named.map((id) => id.trim()))];
  if (own) {
    if (wanted?.some((id) => id !== own.id))
      throw new Exit("refused", `This key is of the tenant ${own.id}. For another, set TENANTRY_OPERATOR_KEY.`);
    tell(
      "Only the operator can read a tenant's vars, so the config sees none. If it needs them, set TENANTRY_OPERATOR_KEY.",
    );
    return [{ id: own.id, vars: {} }];
  }
  const tenants = wanted
    ? await Promise.all(wanted.map((id) => api.get<Customer["tenant"]>(pathOf("tenants", id))))
    : await api.list<Customer["tenant"]>("tenants", { order: "asc" });
  return tenants.map(({ id, vars }) => ({ id, vars }));
}
