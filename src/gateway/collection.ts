// What the routes of every kind of record have in common. They are for admins unless they are personal, and every change is audited.

import { z } from "@hono/zod-openapi";
import type { Audit } from "../audit/audit.ts";
import type { Tx } from "../db/database.ts";
import { Refusal } from "../db/refusal.ts";
import type { RecordKind } from "../db/tables/records.ts";
import type { Principal } from "../db/tables/tenants.ts";
import {
  archiveRecord,
  deleteRecord,
  getRecord,
  listRecords,
  lockRecord,
  nounOf,
  OPERATOR,
  type RecordFilter,
  refuseIfArchived,
  type Stored,
} from "../tenants/records.ts";
import { type Access, admin, anyUser } from "./access.ts";
import { eraseResponses } from "./idempotency.ts";
import { type BodyReader, jsonBody } from "./json-body.ts";
import { get, post, type Route, remove } from "./route.ts";
import { asInManagedAgents, flag, given } from "./wire/fields.ts";
import { createdAtQuery, createdAtRange, encodeCursor, pageOf, pageQuery } from "./wire/paging.ts";

export interface CollectionSpec<Kind extends RecordKind> {
  kind: Kind;
  /** Of the list. A parent's id in it is named after the parent's kind. */
  path: string;
  parent?: RecordKind;
  /** Whether each record is one user's, and only they reach it. */
  personal?: boolean;
  /** Whether a back end can keep some for the user that it acts for. It then reaches only those, and an admin reaches all. */
  forUsers?: boolean;
  /** Whether the operator can have some too. They are then an admin of the tenant `OPERATOR`. */
  operatorToo?: boolean;
  wire(record: Stored<Kind>): { id: string };
  /** Records that are not the tenant's and cannot be changed: all that a user has, or the one with `id`. They lead the first page. */
  fixed?(principal: Principal, id?: string): Stored<Kind>[] | Promise<Stored<Kind>[]>;
}

export interface Change<Body, Prepared = undefined> {
  tx: Tx;
  principal: Principal;
  body: Body;
  prepared: Prepared;
}

/** For whatever waits on something other than the database. It runs before the transaction. */
type Prepare<Given, Prepared> = (given: Given & { principal: Principal }) => Promise<Prepared>;

const AS_OPERATOR: Principal = { tenant: OPERATOR, user: "operator", roles: ["admin"] };

const listQuery = z.object({ ...pageQuery.shape, ...createdAtQuery.shape, include_archived: flag });

export function timesOf({ created_at, updated_at, archived_at }: Stored<RecordKind>): {
  created_at: string;
  updated_at: string;
  archived_at: string | null;
} {
  return {
    created_at: created_at.toISOString(),
    updated_at: updated_at.toISOString(),
    archived_at: archived_at?.toISOString() ?? null,
  };
}

/** A record that is not in the database. */
export function fixedRecord<Kind extends RecordKind>(kind: Kind, id: string, body: Stored<Kind>["body"]): Stored<Kind> {
  const blank = {
    position: 0,
    tenant_id: "",
    parent_id: null,
    user_id: null,
    tags: [],
    secret: null,
    due_at: null,
    claimed_until: null,
    archived_at: null,
  };
  return { ...blank, id, kind, body, created_at: new Date(0), updated_at: new Date(0) };
}

export class Collection<Kind extends RecordKind> {
  readonly all: {
    path: string;
    access: Access<{ principal: Principal; parent: Stored<RecordKind> | undefined }, string>;
    response: z.ZodType<{ id: string }>;
  };
  readonly one: {
    path: string;
    access: Access<{ principal: Principal; record: Stored<Kind> }, string>;
    response: z.ZodType<{ id: string }>;
  };
  readonly #spec: CollectionSpec<Kind>;
  readonly #audit: Audit;
  readonly #noun: string;
  /** The user whose records are all that a caller reaches, if there is one. */
  readonly #ownerFor: (principal: Principal) => string | undefined;

  constructor(audit: Audit, spec: CollectionSpec<Kind>) {
    const { kind, path, parent, personal, forUsers, operatorToo } = spec;
    const allowed: typeof admin = (caller) => {
      const asUser = personal || (forUsers && caller !== "operator" && caller.via !== undefined);
      return (asUser ? anyUser : admin)(operatorToo && caller === "operator" ? AS_OPERATOR : caller);
    };
    this.#ownerFor = ({ user, via }) => (personal || (forUsers && via !== undefined) ? user : undefined);
    [this.#spec, this.#audit, this.#noun] = [spec, audit, nounOf(kind)];
    const response = asInManagedAgents(kind.replace(/(?:^|_)(.)/g, (_, letter: string) => letter.toUpperCase()));
    this.all = {
      path,
      response,
      async access(caller, params, queries) {
        const { principal } = allowed(caller);
        return {
          principal,
          parent: parent && (await getRecord(queries, principal.tenant, parent, params[`${parent}_id`] as string)),
        };
      },
    };
    this.one = {
      path: `${path}/{${kind}_id}`,
      response,
      access: async (caller, params, queries) => {
        const [{ principal }, id] = [allowed(caller), params[`${kind}_id`] as string];
        const fixed = (await spec.fixed?.(principal, id))?.find((record) => record.id === id);
        return {
          principal,
          record:
            fixed ??
            (await getRecord(
              queries,
              principal.tenant,
              kind,
              id,
              parent && params[`${parent}_id`],
              this.#ownerFor(principal),
            )),
        };
      },
    };
  }

  create<Body, Prepared = undefined>(
    body: BodyReader<Body>,
    make: (change: Change<Body, Prepared> & { parent: Stored<RecordKind> | undefined }) => Promise<Stored<Kind>>,
    prepare?: Prepare<{ body: Body }, Prepared>,
  ): Route {
    const spec = { ...this.all, summary: `Create a ${this.#noun}`, body, prepare };
    return post(spec, async ({ tx, principal, parent, body, prepared }) => {
      const record = await make({
        tx,
        principal,
        body,
        prepared,
        parent: parent && refuseIfArchived(await lockRecord(tx, parent)),
      });
      return this.changed(tx, principal, record, "created");
    });
  }

  /** With an `action`, such as "pause", that is the last part of its path. */
  update<Body, Prepared = undefined>(
    given: z.ZodType<Body> | BodyReader<Body>,
    apply: (record: Stored<Kind>, change: Change<Body, Prepared>) => Promise<Stored<Kind>>,
    { action, prepare }: { action?: string; prepare?: Prepare<{ body: Body; record: Stored<Kind> }, Prepared> } = {},
  ): Route {
    const spec = {
      ...this.one,
      path: action ? `${this.one.path}/${action}` : this.one.path,
      summary: `Change a ${this.#noun}${action ? `: ${action}` : ""}`,
      body: "read" in given ? given : jsonBody(given),
      prepare,
    };
    return post(spec, async ({ tx, principal, record, body, prepared }) =>
      this.changed(
        tx,
        principal,
        await apply(refuseIfArchived(await this.lock(tx, record)), { tx, principal, body, prepared }),
        "updated",
      ),
    );
  }

  retrieve(): Route {
    return get({ ...this.one, summary: `Get a ${this.#noun}` }, async ({ record }) => this.#spec.wire(record));
  }

  list<Query extends z.ZodRawShape>(
    more?: Query,
    filter?: (query: z.output<z.ZodObject<Query>>) => RecordFilter,
  ): Route {
    const query = listQuery.extend(more ?? {}) as typeof listQuery;
    return get(
      { ...this.all, summary: `List ${this.#noun}s`, query, response: pageOf(this.all.response) },
      async ({ queries, principal, parent, query }) => {
        const filters = {
          parent: parent?.id,
          includeArchived: query.include_archived,
          created: createdAtRange(query),
          ...filter?.(query as never),
          ...given({ user: this.#ownerFor(principal) }),
        };
        const { rows, next } = await listRecords(queries, principal.tenant, this.#spec.kind, filters, query);
        const fixed =
          query.page || Object.values(filters.created).some(Boolean)
            ? []
            : ((await this.#spec.fixed?.(principal)) ?? []);
        return { data: [...fixed, ...rows].map(this.#spec.wire), next_page: encodeCursor(next) };
      },
    );
  }

  archive(): Route {
    const spec = {
      ...this.one,
      path: `${this.one.path}/archive`,
      summary: `Archive a ${this.#noun}`,
      body: jsonBody(z.strictObject({})),
    };
    return post(spec, async ({ tx, principal, record }) =>
      this.changed(tx, principal, await archiveRecord(tx, await this.lock(tx, record)), "archived"),
    );
  }

  /** `answer` may also remove what the record owns. */
  delete(answer: (record: Stored<Kind>, tx: Tx) => { id: string } | Promise<{ id: string }>): Route {
    return remove({ ...this.one, summary: `Delete a ${this.#noun}` }, async ({ tx, principal, record }) => {
      const answered = await answer(await this.lock(tx, record), tx);
      await deleteRecord(tx, record);
      await eraseResponses(tx, record.id);
      await this.changed(tx, principal, record, "deleted");
      return answered;
    });
  }

  lock(tx: Tx, record: Stored<Kind>): Promise<Stored<Kind>> {
    if (!record.tenant_id)
      throw new Refusal(
        "invalid",
        `The ${this.#noun} "${record.id}" comes from the server's config, and cannot be changed here. Create your own.`,
      );
    return lockRecord(tx, record);
  }

  /** Audits a change, and gives the record's answer. */
  async changed(tx: Tx, { tenant, user, via }: Principal, record: Stored<Kind>, verb: string): Promise<{ id: string }> {
    await this.#audit(tx, {
      tenant,
      action: `${record.kind}.${verb}`,
      actor: user,
      details: { [`${record.kind}_id`]: record.id, via },
    });
    return this.#spec.wire(record);
  }
}
