import { toFile } from "@anthropic-ai/sdk";
import { message } from "./session.ts";

/** One of everything that an admin can make, named "confidential", under the names that paths give their ids. */
export async function oneOfEach({ beta }, owner, session_id: string) {
  const name = "confidential";
  const file = await owner.beta.files.upload({ file: await toFile(Buffer.from(name), name) });
  const files = async () => [await toFile(Buffer.from(`---\ndescription: ${name}\n---\n`), `${name}/SKILL.md`)];
  const skill = await beta.skills.create({ files: await files() });
  const vault = await beta.vaults.create({ display_name: name });
  const deployment = await beta.deployments.create({ name, agent: "support", initial_events: [message(name)] });
  const memory_store = await beta.memoryStores.create({ name });
  const memory = await beta.memoryStores.memories.create(memory_store.id, { path: `/${name}`, content: name });
  const made = {
    memory_store,
    memory,
    memory_version: { id: memory.memory_version_id },
    file,
    skill,
    vault,
    deployment,
    resource: await owner.beta.sessions.resources.add(session_id, { type: "file", file_id: file.id }),
    skill_version: await beta.skills.versions.create(skill.id, { files: await files() }),
    agent: await beta.agents.create({ name, model: "claude-sonnet-5-6" }),
    environment: await beta.environments.create({ name }),
    credential: await beta.vaults.credentials.create(vault.id, {
      auth: { type: "static_bearer", mcp_server_url: `https://${name}.example`, token: "t" },
    }),
    webhook: await beta.organization.webhooks.create({
      url: `https://${name}.example`,
      enabled_events: ["deployment_run.failed"],
    }),
    deployment_run: await beta.deployments.run(deployment.id),
  };
  return Object.fromEntries(Object.entries(made).map(([kind, { id }]) => [`${kind}_id`, id]));
}
