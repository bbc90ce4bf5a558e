import { DEFAULT_URL } from "../api.ts";
import { DEV_TENANT, type DevUser } from "./users.ts";

interface Running {
  url: string;
  banner: string[];
  users: DevUser[];
  /** Undefined if it came from the environment, where it may be a real one. */
  operatorKey: string | undefined;
  standIn: string | undefined;
}

const NO_KEY =
  "Model: none, because TENANTRY_MODEL_KEY is not set. A script answers instead, and calls any tool that you name:\n" +
  "  send it the tool's name, then its input as JSON. Any other message lists the tools.";

/** What `dev` prints once it serves, and again when a reload has changed any of it. */
export function devGuide({ url, banner, users, operatorKey, standIn }: Running): string {
  const links = [
    ...users.map(
      ({ user, roles, key }) => [roles.length > 0 ? user : `${user} (no role)`, `${url}/#key=${key}`] as const,
    ),
    ["the operator", operatorKey ? `${url}/#key=${operatorKey}` : `${url}/ with TENANTRY_OPERATOR_KEY`] as const,
  ];
  const width = Math.max(...links.map(([name]) => name.length));
  const connect = url === DEFAULT_URL ? "" : `TENANTRY_URL=${url} `;
  return [
    ...banner.map((line) => (line === `Model: ${standIn}` ? NO_KEY : line)),
    `Tenantry is listening on ${url}`,
    "",
    `Sign in to the tenant ${DEV_TENANT}, each user in a tab of their own:`,
    ...links.map(([name, link]) => `  ${name.padEnd(width)}  ${link}`),
    "",
    `To give the tenant a variable: ${connect}npx tenantry tenants update ${DEV_TENANT} --var plan=pro`,
    "Edits to the config, its imports and its skills are reloaded. Press Ctrl-C to stop.",
  ].join("\n");
}
