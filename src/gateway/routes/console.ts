import { readFile } from "node:fs/promises";
import type { OpenAPIHono } from "@hono/zod-openapi";
import { contentType } from "mime-types";
import { Refusal } from "../../db/refusal.ts";
import { sentPath } from "../base-path.ts";
import type { GatewayEnv, Http } from "../context.ts";

const BUILT = new URL("../../../dist/console/", import.meta.url);
const POLICY =
  "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

/** The console's own files, which hold no data and so need no key. */
export function addConsole(app: OpenAPIHono<GatewayEnv>): void {
  const serve = async (http: Http, file: string, cache: string): Promise<Response> => {
    const content = await readFile(new URL(file, BUILT)).catch(() => {
      throw new Refusal(
        "not_found",
        "The console has no such file. Reload the page or, in a checkout, run: npm run build",
      );
    });
    const type = contentType(file.replace("/", "")) || "application/octet-stream";
    return http.body(content, 200, {
      "content-type": type,
      "cache-control": cache,
      "content-security-policy": POLICY,
      "referrer-policy": "no-referrer",
    });
  };
  app.get("/", (http) => {
    // The page's links are relative, so under a path they need its closing slash.
    const folder = sentPath(http).split("/").at(-1);
    if (folder) return http.redirect(`./${folder}/${new URL(http.req.url).search}`, 308);
    return serve(http, "index.html", "no-cache");
  });
  // Each name has a hash of the content in it.
  app.get("/assets/:name{[\\w-]+\\.\\w+}", (http) =>
    serve(http, `assets/${http.req.param("name")}`, "public, max-age=31536000, immutable"),
  );
}
