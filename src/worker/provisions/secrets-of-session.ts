import { createHmac } from "node:crypto";
import { mayReach } from "../../agents/agent.ts";
import { Definitions } from "../../agents/compute.ts";
import { type CheckedSecrets, secretValue } from "../../config/secrets.ts";
import { Refusal } from "../../db/refusal.ts";
import { deriveKey } from "../../db/secret.ts";
import { NotRelayed, type Secret } from "../../egress/secrets/secret.ts";
import { matchesHost } from "../../net/hosts.ts";
import { ownerOf } from "../../sessions/log/inbox.ts";
import { openSecrets } from "../../tenants/credentials.ts";
import { findVariables } from "../../tenants/variables.ts";
import type { Occasion } from "./provision.ts";

interface Source extends Omit<Secret, "placeholder" | "value"> {
  hosts: readonly string[];
  read(): Promise<string | undefined>;
}

/** A session's secrets, from its agent's config and its vaults, as they are at the time of asking. */
export class SessionSecrets {
  readonly #occasion: Occasion;
  readonly #recorded = new Map<string, Promise<void>>();

  constructor(occasion: Occasion) {
    this.#occasion = occasion;
  }

  async names(): Promise<string[]> {
    return (await this.#sources()).map(({ name }) => name);
  }

  /** A fork has its origin's, since its files and its conversation may hold them. */
  placeholderOf(name: string): string {
    const { id, origin_id } = this.#occasion.lease.session;
    const mac = createHmac("sha256", deriveKey(this.#occasion.context.secret, "placeholders"));
    return `tenantry_secret_${mac
      .update(`${origin_id ?? id} ${name}`)
      .digest("hex")
      .slice(0, 32)}`;
  }

  covers(host: string, port: number): Promise<boolean> {
    return this.#forProxy(async () => (await this.#sourcesFor(host, port)).length > 0);
  }

  /** Of those that a process was given. */
  valuesFor(host: string, port: number, given: readonly string[]): Promise<Secret[]> {
    const open = async ({ hosts: _, read, ...source }: Source): Promise<Secret[]> => {
      const value = given.includes(source.name) && (await read());
      return value ? [{ ...source, value, placeholder: this.placeholderOf(source.name) }] : [];
    };
    return this.#forProxy(async () => (await Promise.all((await this.#sourcesFor(host, port)).map(open))).flat());
  }

  /** Audits a process's first use of a secret for a host. */
  record({ name, credentialId }: Secret, host: string, port: number): Promise<void> {
    const { context, lease } = this.#occasion;
    const { id: session_id, tenant_id: tenant, user_id } = lease.session;
    const details = { secret_name: name, credential_id: credentialId ?? null, host, port };
    const key = JSON.stringify(details);
    const write = (): Promise<void> =>
      lease.write((tx, { turn }) =>
        context.audit(tx, { tenant, session_id, action: "secret.used", actor: turn?.sender.user ?? user_id, details }),
      );
    const written = this.#recorded.get(key) ?? this.#forProxy(write);
    this.#recorded.set(key, written);
    written.catch(() => this.#recorded.delete(key));
    return written;
  }

  /** The proxy also lets a process reach package registries, which are not its agent's network. */
  async #sourcesFor(host: string, port: number): Promise<Source[]> {
    if (!mayReach(this.#occasion.agent, host, port)) return [];
    return (await this.#sources()).filter(({ hosts }) => matchesHost(hosts, host, port));
  }

  /** A name that the config has is the config's. */
  async #sources(): Promise<Source[]> {
    const { context, lease, agent } = this.#occasion;
    const own = Object.entries(agent.secrets ?? {}).map(([name, secret]) => this.#ofConfig(name, secret));
    const stored = await findVariables(context.db.queries, lease.session.tenant_id, lease.session.id);
    const ofVaults = stored.map((credential): Source => {
      const { secret_name: name, networking, injection_location } = credential.body;
      const hosts = networking.type === "limited" ? networking.allowed_hosts : ["*"];
      const read = async (): Promise<string> => openSecrets(context.cipher, credential).token;
      return { name, credentialId: credential.id, hosts, ...injection_location, read };
    });
    return [...own, ...ofVaults.filter(({ name }) => !own.some((other) => other.name === name))];
  }

  /** A function is asked about the session's owner, since what one turn starts in a shell can outlast it. */
  #ofConfig(name: string, { value, hosts, in: places }: CheckedSecrets[string]): Source {
    const { context, lease, agent } = this.#occasion;
    const read = async (): Promise<string | undefined> => {
      if (typeof value === "string") return value;
      const definitions = new Definitions(context, await ownerOf(context.db.queries, lease.session));
      return (await definitions.ask(`agents.${agent.id}.secrets.${name}.value`, value, secretValue.optional()))?.trim();
    };
    return { name, hosts, header: places.includes("header"), body: places.includes("body"), read };
  }

  /** The shell is told of a refusal, and of no other error's words. */
  #forProxy<T>(work: () => Promise<T>): Promise<T> {
    return work().catch((error: unknown) => {
      if (error instanceof Refusal) throw new NotRelayed(503, error.message);
      this.#occasion.context.fault("network_proxy", error);
      throw new NotRelayed(503, "The session's secrets cannot be used just now. Try again.");
    });
  }
}
