import type { Use } from "../../testing/event-log.ts";
import { literal } from "./code.ts";
import type { Differs } from "./leave-out.ts";
import { escalationsOf, type Recording } from "./recording.ts";

/** The users who take part in the test. Each method gives the name of one's variable. */
export class People {
  readonly #recording: Recording;
  readonly #differs: Differs;
  readonly #cast = new Map<string, { name: string; roles: Set<string> }>();

  constructor(recording: Recording, differs: Differs) {
    this.#recording = recording;
    this.#differs = differs;
  }

  /** `needs`: what they did shows that they had one of these roles. */
  user(id: string, needs: string[] = []): string {
    let person = this.#cast.get(id);
    if (!person) {
      const known = this.#rolesOf(id);
      if (!known) this.#differs(`The roles of ${id} could not be read. They have only those that their part needs.`);
      person = { name: this.#nameFor(id), roles: new Set(known) };
      this.#cast.set(id, person);
    }
    const { name, roles } = person;
    if (needs[0] && !needs.some((role) => roles.has(role))) {
      if (this.#rolesOf(id))
        this.#differs(`${id} is given the role ${needs[0]}, which their part needs and their keys lack.`);
      roles.add(needs[0]);
    }
    return name;
  }

  approver(id: string, use: Use): string {
    const asked = "roles" in use ? use.roles : undefined;
    if (!asked) return this.user(id, id === this.#recording.session.user ? [] : ["admin"]);
    return this.user(id, [...asked, ...escalationsOf(this.#recording, use).flatMap(({ roles }) => roles ?? [])]);
  }

  /** The first of them creates the tenant. */
  declarations(): string[] {
    const { me, vars = {} } = this.#recording;
    return [...this.#cast].map(([user, { name, roles }], at) => {
      const identity = {
        tenant: me.tenant.id,
        user,
        roles: roles.size > 0 ? [...roles] : undefined,
        vars: at === 0 && Object.keys(vars).length > 0 ? vars : undefined,
      };
      return `const ${name} = await server.as(${literal(identity, name.length + 26)});`;
    });
  }

  /** The audit log has a caller's roles as they were. Keys have everyone else's as they are. */
  #rolesOf(id: string): string[] | undefined {
    const { audit, keys, me } = this.#recording;
    const judged = audit?.find(({ action, actor, roles }) => action === "call.judged" && actor === id && roles);
    const theirs = keys?.filter(({ user }) => user === id) ?? [];
    if (judged || me.user === id) return judged?.roles ?? me.roles;
    return theirs.length > 0 ? theirs.flatMap(({ roles }) => roles) : undefined;
  }

  /** The prefix keeps it clear of JavaScript's own words, and of the test's. */
  #nameFor(id: string): string {
    const word = /^[a-z]{1,20}/i.exec(id)?.[0] ?? "user";
    const name = `as${word.charAt(0).toUpperCase()}${word.slice(1)}`;
    return [...this.#cast.values()].some((other) => other.name === name) ? `${name}${this.#cast.size + 1}` : name;
  }
}
