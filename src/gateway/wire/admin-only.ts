// What only an admin may send, whether or not the schemas serve it. These read a body that is not yet validated.

const OVERRIDES = ["model", "system", "tools", "mcp_servers", "skills"];

export function adminOnlyOnCreate(body: unknown): string[] {
  const agent = field(body, "agent");
  return [
    ...present(body, ["budget", "vault_ids", "async_tools", ...OVERRIDES]),
    ...present(agent, OVERRIDES).map((name) => `agent.${name}`),
    ...typesIn([agent]).filter((type) => type === "agent_with_overrides"),
    ...typesIn(field(body, "resources"))
      .filter((type) => type === "github_repository" || type === "memory_store")
      .map((type) => `resources of type ${type}`),
    ...systemEvents(field(body, "initial_events")),
  ];
}

export function adminOnlyOnUpdate(body: unknown): string[] {
  return present(body, ["agent", "budget", "vault_ids", ...OVERRIDES]);
}

export function adminOnlyOnSend(body: unknown): string[] {
  return systemEvents(field(body, "events"));
}

function systemEvents(events: unknown): string[] {
  return typesIn(events).filter((type) => type === "system.message");
}

function field(value: unknown, name: string): unknown {
  return (value as Record<string, unknown> | null | undefined)?.[name];
}

function present(value: unknown, names: string[]): string[] {
  return names.filter((name) => field(value, name) !== undefined);
}

function typesIn(list: unknown): string[] {
  return Array.isArray(list) ? list.map((item) => field(item, "type")).filter((type) => typeof type === "string") : [];
}
