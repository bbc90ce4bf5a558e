import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scriptedModel } from "../../src/testing/index.ts";
import { defer } from "./cleanup.ts";
import { freshDataFolder } from "./database.ts";
import { root, userProject } from "./docs.ts";
import { builtEnvironment, programGroup } from "./programs.ts";
import { nodeFlags } from "./server.ts";

/** Runs the manual's Express server on the support desk. The cookie `user=NAME` signs in at acme, and `public/` is served. */
export async function serveMounted(server: string) {
  const [project, model] = [userProject(), await scriptedModel([])];
  defer(model.close);
  for (const name of ["express", "react", "react-dom", "ai", "@ai-sdk"])
    symlinkSync(join(root, "node_modules", name), join(project, "node_modules", name));
  symlinkSync(freshDataFolder(), join(project, ".tenantry"));
  writeFileSync(
    join(project, "server.mjs"),
    `${server.replace(/^app\.listen.*/m, "")}
    function yourSignIn(request, _, next) {
      const id = /user=(\\w+)/.exec(request.headers.cookie)?.[1];
      request.user = id && { orgId: "acme", id, roles: [] };
      next();
    }
    app.use(express.static("public"));
    const host = app.listen(0, "127.0.0.1", () => console.log("Port " + host.address().port + "."));`,
  );
  const env = { TENANTRY_MODEL_KEY: "scripted", TENANTRY_MODEL_URL: model.url, TENANTRY_SPARES: "0" };
  const child = programGroup().start([process.execPath, ...nodeFlags, "server.mjs"], {
    cwd: project,
    env: { ...builtEnvironment(), ...env },
  });
  const [, port] = await child.waitFor(/Port (\d+)\./);
  return { url: `http://127.0.0.1:${port}`, project, model };
}
