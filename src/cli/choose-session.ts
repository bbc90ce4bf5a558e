import type { Command } from "commander";
import type { Api } from "./api.ts";
import { Exit } from "./exit.ts";

export interface SessionFlags {
  agent?: string;
  session?: string;
}

export const withSessionFlags = (made: Command): Command =>
  made
    .option("--agent <id>", "the agent; needed if the server has several")
    .option("--session <id>", "go on with this session");

/** The id of the session that the flags name, or of a new one. */
export async function chooseSession(api: Api, { agent, session }: SessionFlags): Promise<string> {
  if (session && agent)
    throw new Exit("usage", "A session already has its agent. Give --agent or --session, not both.");
  if (session) return session.trim();
  const ids = agent ? [agent] : (await api.get<{ agents: { id: string }[] }>("me")).agents.map(({ id }) => id);
  if (ids.length !== 1)
    throw new Exit("usage", `Name an agent with --agent. The server has: ${ids.join(", ") || "none"}.`);
  return (await api.post<{ id: string }>("sessions", { agent: ids[0] })).id;
}
