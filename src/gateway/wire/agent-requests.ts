import { z } from "@hono/zod-openapi";
import { TOOLSET } from "../../agents/catalog.ts";
import { isServerName, SERVER_NAME_RULE } from "../../config/builtins.ts";
import type { AgentSpec, Overrides, ToolChoice, ToolSpec, Toolset } from "../../db/tables/records.ts";
import { isToolName } from "../../tools/mcp-listing.ts";
import { whyUnusable } from "../../tools/shown-schema.ts";
import { MAX_DESCRIPTION_CHARS } from "../../tools/tool.ts";
import { fetchFields, hasOneList, ONE_LIST, searchFields, type WebFields, webOptionsOf } from "./agent-web-tools.ts";
import { distinct, given, identifier, reference, text, webUrl } from "./fields.ts";

const MAX_TOOLS = 256;

const level = z.enum(["low", "medium", "high", "xhigh", "max"]);
const model = z
  .preprocess(
    (value) => (typeof value === "string" ? { id: value } : value),
    z.strictObject({
      id: identifier(200),
      effort: z.union([level, z.strictObject({ type: level }).transform(({ type }) => type)]).nullish(),
      speed: z.literal("standard").nullish(),
      inference_geo: z.null("Only the provider's default is supported. Leave this out.").optional(),
    }),
  )
  .transform(({ id, effort }): AgentSpec["model"] => ({ id, ...(effort && { effort }) }))
  .openapi({ type: ["string", "object"], description: "A model's id, or `{ id, effort }`." });

const policy = z.strictObject({ type: z.enum(["always_allow", "always_ask"]) }).nullish();
const choice = z.strictObject({ enabled: z.boolean().nullish(), permission_policy: policy });
export const toolName = z.string().regex(/^[!-~]{1,128}$/, "Give a name of up to 128 ASCII characters, with no space.");
const mcpToolName = z
  .string()
  .refine(isToolName, "Give the name of one of the server's tools, of up to 128 characters.");

const builtin = choice.extend({ type: z.enum(TOOLSET).optional() });
const builtinConfig = z.discriminatedUnion("name", [
  builtin.extend({ name: z.enum(TOOLSET).exclude(["web_fetch", "web_search"]), url_sources: z.null().optional() }),
  builtin.extend({ name: z.literal("web_fetch"), ...fetchFields }).refine(hasOneList, ONE_LIST),
  builtin
    .extend({ name: z.literal("web_search"), ...searchFields, url_sources: z.null().optional() })
    .refine(hasOneList, ONE_LIST),
]);

const tool = z.discriminatedUnion("type", [
  z.strictObject({
    type: z.literal("agent_toolset_20260401"),
    default_config: choice.nullish(),
    configs: distinct(builtinConfig, MAX_TOOLS, ({ name }) => name).default([]),
  }),
  z.strictObject({
    type: z.literal("mcp_toolset"),
    mcp_server_name: reference,
    default_config: choice.nullish(),
    configs: distinct(choice.extend({ name: mcpToolName }), MAX_TOOLS, ({ name }) => name).default([]),
  }),
  z
    .strictObject({
      type: z.literal("custom"),
      name: toolName,
      description: z.string().meta({ maxLength: MAX_DESCRIPTION_CHARS }),
      input_schema: z.looseObject({
        type: z.literal("object"),
        properties: z.record(z.string(), z.looseObject({})).optional(),
        required: z.array(z.string()).optional(),
      }),
      permission_policy: policy,
    })
    .superRefine(({ name, description, input_schema }, context) => {
      const reason = whyUnusable({ description, inputSchema: input_schema });
      if (reason) context.addIssue(`The tool ${name} cannot be used: ${reason}. Correct it.`);
    }),
]);

type WireChoice = z.output<typeof choice>;

function toolsetOf(
  {
    default_config,
    configs,
  }: { default_config?: WireChoice | null | undefined; configs: (WireChoice & WebFields & { name: string })[] },
  ask: boolean | undefined,
): Toolset {
  const over = (base: ToolChoice, wire: WireChoice | null | undefined): ToolChoice => ({
    enabled: wire?.enabled ?? base.enabled,
    ask: wire?.permission_policy ? wire.permission_policy.type === "always_ask" : base.ask,
  });
  const all = over({ enabled: true, ask }, default_config);
  const each = configs.map((config) => {
    const web = webOptionsOf(config);
    return { name: config.name, ...over(all, config), ...(web && { web }) };
  });
  return { all, each };
}

const tools = distinct(
  tool,
  MAX_TOOLS,
  (item) => `${item.type} ${"name" in item ? item.name : "mcp_server_name" in item && item.mcp_server_name}`,
)
  .nullable()
  .transform((list): ToolSpec => {
    const spec: ToolSpec = { builtins: null, servers: [], client: [] };
    for (const item of list ?? []) {
      if (item.type === "agent_toolset_20260401") spec.builtins = toolsetOf(item, false);
      else if (item.type === "mcp_toolset")
        spec.servers.push({ server: item.mcp_server_name, ...toolsetOf(item, undefined) });
      else
        spec.client.push({
          name: item.name,
          description: item.description,
          schema: item.input_schema,
          ask: item.permission_policy?.type === "always_ask",
        });
    }
    return spec;
  });

const server = z.strictObject({
  type: z.literal("url"),
  name: z.string().refine(isServerName, SERVER_NAME_RULE),
  url: webUrl,
});
const skill = z.strictObject({ type: z.literal("custom"), skill_id: reference, version: reference.nullish() });

/** The parts of an agent that a session can also override. Null empties one. */
export const agentParts = {
  model: model.optional(),
  system: text(100_000).nullish(),
  tools: tools.optional(),
  mcp_servers: distinct(server, 20, ({ name }) => name).nullish(),
  skills: distinct(skill, 20, ({ skill_id }) => skill_id).nullish(),
};

export function overridesOf({
  model,
  system,
  tools,
  mcp_servers,
  skills,
}: z.output<z.ZodObject<typeof agentParts>>): Overrides {
  return given({
    model,
    tools,
    system: system === "" ? null : system,
    mcp: mcp_servers === null ? [] : mcp_servers?.map(({ name, url }) => ({ name, url })),
    skills:
      skills === null ? [] : skills?.map(({ skill_id, version }) => ({ id: skill_id, version: version ?? "latest" })),
  });
}
