import { createHmac } from "node:crypto";
import { z } from "zod";
import type { NoticeTenant } from "../config/notify-types.ts";
import { deriveKey, type ServerSecret } from "../db/secret.ts";
import { inTime } from "../tools/in-time.ts";
import type { MessageChannel } from "./channels.ts";

const MAX_RECIPIENTS = 100;

/** A tenant's variable is one string, so it may list several. */
const addresses = z
  .union([z.string().transform((one) => [one]), z.array(z.string().nullish())])
  .nullish()
  .transform((given) => (given ?? []).flatMap((each) => each?.split(/[,;\r\n]/) ?? []).map((each) => each.trim()));

/** The addresses that the config gives for these roles, each under the digest that stands for it in the database. */
export async function recipientsOf(
  { to }: MessageChannel,
  secret: ServerSecret,
  tenant: NoticeTenant,
  roles: readonly string[],
): Promise<Map<string, string>> {
  const given = await Promise.all(roles.map((role) => inTime(() => to({ tenant, role }))));
  const { data } = z.array(addresses).safeParse(given);
  if (!data) throw new Error("its `to` gave something other than an address, a list of them, or nothing");
  const key = deriveKey(secret, "recipients");
  const digestOf = (address: string): string => createHmac("sha256", key).update(address.toLowerCase()).digest("hex");
  const found = new Map(
    data
      .flat()
      .filter(Boolean)
      .map((address) => [digestOf(address), address]),
  );
  if (found.size > MAX_RECIPIENTS)
    throw new Error(`its \`to\` gave over ${MAX_RECIPIENTS} addresses. Give a mailing list or a channel`);
  return found;
}
