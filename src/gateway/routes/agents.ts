import { isDeepStrictEqual } from "node:util";
import type { BetaManagedAgentsAgent } from "@anthropic-ai/sdk/resources/beta/agents/agents";
import { z } from "@hono/zod-openapi";
import type { Agent } from "../../agents/agent.ts";
import { checkAllowed, checkOffered, checkServers, settled } from "../../agents/catalog.ts";
import { Definitions, leaveOut } from "../../agents/compute.ts";
import { describeAgent, NO_PARTS } from "../../agents/describe.ts";
import { getAgentVersion } from "../../agents/find.ts";
import { pinRoster } from "../../agents/pin-roster.ts";
import { baseAgent } from "../../agents/resolve.ts";
import { pinSkills } from "../../agents/stored-skills.ts";
import type { Tx } from "../../db/database.ts";
import { Refusal } from "../../db/refusal.ts";
import type { AgentSpec } from "../../db/tables/records.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { patchMetadata } from "../../sessions/manage/metadata.ts";
import { createRecord, listRecords, type Stored, updateRecord } from "../../tenants/records.ts";
import { Collection, fixedRecord, timesOf } from "../collection.ts";
import { jsonBody } from "../json-body.ts";
import { get, type Route } from "../route.ts";
import type { Services } from "../services.ts";
import { agentParts, overridesOf } from "../wire/agent-requests.ts";
import { multiagent, wantedRoster, wireRoster } from "../wire/agent-roster.ts";
import { wireDefinition } from "../wire/agents.ts";
import { given, metadata, metadataPatch, text } from "../wire/fields.ts";
import { encodeCursor, pageOf, pageQuery } from "../wire/paging.ts";

const fields = z.strictObject({
  ...agentParts,
  name: text(256).min(1),
  description: text(2048).nullish(),
  multiagent: multiagent.nullish(),
  execution_identity: z.strictObject({ type: z.literal("service_account") }).nullish(),
});
const createBody = fields.extend({ model: agentParts.model.unwrap(), metadata });
const updateBody = fields.extend({
  name: fields.shape.name.optional(),
  metadata: metadataPatch,
  version: z.int32().min(1).optional(),
});

function wire(record: Stored<"agent">): BetaManagedAgentsAgent {
  const { version, spec, metadata } = record.body;
  const own = { id: record.id, version, spec };
  const roster = wireRoster(spec.multiagent, own, ({ id, version }) => ({ type: "agent" as const, id, version }));
  return { ...wireDefinition(own), multiagent: roster, metadata, ...timesOf(record) };
}

/** The config's agents as a new session of this admin's would have them. */
async function ofConfig(services: Services, admin: Principal, only?: string): Promise<Stored<"agent">[]> {
  const { catalog } = services;
  const definitions = new Definitions(services, admin);
  const describe = async (agent: Agent): Promise<Stored<"agent">[]> => {
    const computed = await definitions.forNewSession(agent);
    const tailored = baseAgent(catalog, { tenant_id: admin.tenant, agent_id: agent.id, computed }) as Agent;
    const spec = { ...describeAgent(tailored), system: tailored.system };
    return [fixedRecord("agent", agent.id, { spec, version: agent.version, metadata: {} })];
  };
  const wanted = [...catalog.agents.values()].filter(({ id }) => id === (only ?? id));
  const unlessAskedFor = (error: unknown): never[] => {
    if (only && error instanceof Refusal && error.kind === "unavailable") throw error;
    return leaveOut(error);
  };
  return (await Promise.all(wanted.map((agent) => describe(agent).catch(unlessAskedFor)))).flat();
}

export function agentRoutes(services: Services): Route[] {
  const { audit, catalog } = services;
  const agents = new Collection(audit, {
    kind: "agent",
    path: "/v1/agents",
    wire,
    fixed: (admin, id) => ofConfig(services, admin, id),
  });
  /** A roster that is not `sent` stays pinned as it is. */
  const checked = async (
    tx: Tx,
    tenant: string,
    { multiagent: stored, ...spec }: AgentSpec,
    sent: z.output<typeof fields>["multiagent"],
    id?: string,
  ): Promise<AgentSpec> => {
    checkAllowed(catalog, spec);
    checkOffered(catalog, spec);
    checkServers(spec);
    await pinSkills(tx, tenant, spec.skills);
    const roster =
      sent === undefined ? stored : sent && (await pinRoster(tx, catalog, tenant, wantedRoster(sent, stored), id));
    return { ...settled(catalog, spec), ...(roster && { multiagent: roster }) };
  };
  const keepVersion = async (tx: Tx, agent: Stored<"agent">): Promise<Stored<"agent">> => {
    await createRecord(
      tx,
      agent.tenant_id,
      "agent_version",
      { body: agent.body, tags: [String(agent.body.version)] },
      agent.id,
    );
    return agent;
  };

  return [
    agents.create(jsonBody(createBody), async ({ tx, principal: { tenant }, body }) => {
      const { name, description, model, metadata } = body;
      const written = { ...NO_PARTS, name, description: description || null, model, ...overridesOf(body) };
      const spec = await checked(tx, tenant, written, body.multiagent);
      return keepVersion(tx, await createRecord(tx, tenant, "agent", { body: { spec, metadata, version: 1 } }));
    }),
    agents.list(),
    get(
      {
        ...agents.one,
        summary: "Get an agent, or one of its versions",
        query: z.object({ version: z.coerce.number().int().optional() }),
      },
      async ({ queries, record, query }) =>
        wire({ ...record, body: await getAgentVersion(queries, record, query.version) }),
    ),
    agents.update(updateBody, async (agent, { tx, body }) => {
      const { version } = agent.body;
      if ((body.version ?? version) !== version)
        throw new Refusal("conflict", `The agent is at version ${version} now. Fetch it, and make your change again.`);
      const names = given({ name: body.name, description: body.description === "" ? null : body.description });
      const written = { ...agent.body.spec, ...names, ...overridesOf(body) };
      const spec = await checked(tx, agent.tenant_id, written, body.multiagent, agent.id);
      const next = { spec, metadata: patchMetadata(agent.body.metadata, body.metadata), version };
      return isDeepStrictEqual(next, agent.body)
        ? agent
        : keepVersion(tx, await updateRecord(tx, agent, { body: { ...next, version: version + 1 } }));
    }),
    agents.archive(),
    get(
      {
        ...agents.one,
        path: `${agents.one.path}/versions`,
        summary: "List an agent's versions",
        query: pageQuery,
        response: pageOf(agents.one.response),
      },
      async ({ queries, record, query }) => {
        const { rows, next } = await listRecords(
          queries,
          record.tenant_id,
          "agent_version",
          { parent: record.id },
          query,
        );
        const versions = rows.map(({ body, created_at }) => wire({ ...record, body, updated_at: created_at }));
        return { data: record.tenant_id ? versions : [wire(record)], next_page: encodeCursor(next) };
      },
    ),
  ];
}
