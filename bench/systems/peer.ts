import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { startChild } from "../../test/support/child.ts";
import { freePort } from "../../test/support/free-port.ts";
import { rememberDescendants } from "../../test/support/processes.ts";
import { cliEnvironment, folder, later } from "../rig.ts";

const modules = fileURLToPath(new URL("../../.tools/peer/node_modules", import.meta.url));

/** Rivet's sandbox-agent with the ACP adapter for Claude, through its own client. */
export async function startPeer(model) {
  const { SandboxAgent } = await import(`${modules}/sandbox-agent/dist/index.js`);
  const [port, base] = [await freePort(), cliEnvironment(model)];
  const env = {
    ...base,
    PATH: `${modules}/.bin:${modules}/@anthropic-ai/claude-agent-sdk-linux-${process.arch}:${base.PATH}`,
    SANDBOX_AGENT_REQUIRE_PREINSTALL: "1",
  };
  const program = `${modules}/@sandbox-agent/cli-linux-${process.arch}/bin/sandbox-agent`;
  const server = startChild(
    [program, "server", "--host", "127.0.0.1", "--port", String(port), "--no-token", "--no-telemetry"],
    { env },
  );
  later(async () => {
    const killRest = rememberDescendants(server.pid);
    await server.kill("SIGKILL");
    killRest();
  });
  const sdk = await SandboxAgent.connect({ baseUrl: `http://127.0.0.1:${port}` });
  // Its client is still sending after a session is destroyed.
  later(() => sleep(1000).then(() => sdk.dispose()));
  const cwd = folder();
  return {
    async open() {
      const session = await sdk.createSession({ agent: "claude", mode: "default", cwd });
      session.onPermissionRequest(({ id }) => void session.respondPermission(id, "once"));
      return {
        async say(text) {
          const { stopReason } = await session.prompt([{ type: "text", text }]);
          if (stopReason !== "end_turn") throw new Error(stopReason);
        },
        close: () => sdk.destroySession(session.id),
      };
    },
  };
}
