import type { ReactNode } from "react";
import type { Agent } from "../api/types.ts";
import { useList } from "../api/use-data.ts";
import { Badge, Empty, Loaded, PageHead } from "../parts/states.tsx";
import { More } from "../parts/table.tsx";

function toolsOf({ tools }: Agent): string[] {
  const named = (name: string, policy: { type: string } | undefined): string =>
    policy?.type === "always_ask" ? `${name} (asks)` : name;
  return tools.flatMap((set) => {
    if (set.type === "custom") return [named(set.name, set.permission_policy)];
    const server = set.type === "mcp_toolset" ? set.mcp_server_name : "built-in";
    const rest =
      set.default_config.enabled && server !== "app"
        ? [named(`${server} tools`, set.default_config.permission_policy)]
        : [];
    return [
      ...rest,
      ...set.configs.map(({ name, enabled, permission_policy }) =>
        enabled ? named(name, permission_policy) : `no ${name}`,
      ),
    ];
  });
}

export function Agents(): ReactNode {
  const list = useList<Agent>("agents");
  return (
    <div className="page narrow">
      <PageHead title="Agents" />
      <Loaded data={list}>
        {(agents) => (
          <>
            {agents.length === 0 && (
              <Empty title="No agents yet">Add one to the config file, or create one through the API.</Empty>
            )}
            {agents.map((agent) => (
              <article key={agent.id} className="card stack">
                <div className="row spread">
                  <h2>{agent.name}</h2>
                  <Badge>{agent.id === agent.name ? "from the config" : `version ${agent.version}`}</Badge>
                </div>
                {agent.description && <p>{agent.description}</p>}
                <small>
                  <code>{agent.id}</code> on {agent.model.id}
                </small>
                <div className="row">
                  {toolsOf(agent).map((tool) => (
                    <span key={tool} className="chip">
                      {tool}
                    </span>
                  ))}
                </div>
                {agent.system && (
                  <details>
                    <summary>System prompt</summary>
                    <pre className="result whole">{agent.system}</pre>
                  </details>
                )}
              </article>
            ))}
            <More list={list} />
          </>
        )}
      </Loaded>
    </div>
  );
}
