import { randomBytes } from "node:crypto";
import type {
  BetaDeletedOrganizationWebhookEndpoint,
  BetaOrganizationWebhookEndpoint,
} from "@anthropic-ai/sdk/resources/beta/organization/webhooks";
import { z } from "@hono/zod-openapi";
import type { Audit } from "../../audit/audit.ts";
import type { RecordBodies } from "../../db/tables/records.ts";
import { hostOf, matchesHost, portOf } from "../../net/hosts.ts";
import {
  createRecord,
  OPERATOR,
  type RecordFields,
  type Stored,
  selectRecords,
  updateRecord,
} from "../../tenants/records.ts";
import { WEBHOOK_EVENTS } from "../../tenants/webhooks.ts";
import { Collection, timesOf } from "../collection.ts";
import { jsonBody } from "../json-body.ts";
import { get, post, type Route } from "../route.ts";
import type { Services } from "../services.ts";
import { given, text, webUrl } from "../wire/fields.ts";
import { pageOf, pageQuery } from "../wire/paging.ts";

/** The client's type lists only the hosted service's own events. */
function wire(
  record: Stored<"webhook">,
): Omit<BetaOrganizationWebhookEndpoint, "enabled_events"> & { enabled_events: string[] } {
  const { created_at, updated_at } = timesOf(record);
  return { id: record.id, ...record.body, disabled_reason: "", created_at, updated_at };
}

const fieldsOf = (body: RecordBodies["webhook"]): RecordFields<"webhook"> => ({
  body,
  tags: body.state === "enabled" ? body.enabled_events : [],
});
const newSecret = (): string => `whsec_${randomBytes(32).toString("base64")}`;

export function webhookRoutes({ audit, cipher, config, log }: Services): Route[] {
  /** A change for every tenant belongs in no one's log. */
  const record: Audit = async (tx, entry) =>
    entry.tenant === OPERATOR ? log.warn(entry.details, entry.action) : audit(tx, entry);
  const webhooks = new Collection(record, {
    kind: "webhook",
    path: "/v1/organizations/webhooks",
    wire,
    operatorToo: true,
  });
  const secure = (text: string): boolean => {
    const url = URL.canParse(text) ? new URL(text) : undefined;
    return !url || url.protocol === "https:" || matchesHost(config.privateHosts, hostOf(url), portOf(url));
  };
  const fields = z.strictObject({
    url: webUrl.refine(secure, "Give an https URL. Plain http is only for the operator's privateHosts."),
    enabled_events: z.array(z.enum(WEBHOOK_EVENTS)).max(100),
    name: text(256).optional(),
    description: text(2048).optional(),
  });
  const withSecret = { response: z.object({ signing_secret: z.string() }), holdsSecret: true };

  return [
    post(
      {
        ...webhooks.all,
        ...withSecret,
        summary: "Register a webhook; only this answer holds its secret",
        body: jsonBody(fields.extend({ enabled_events: fields.shape.enabled_events.min(1) })),
      },
      async ({ tx, principal, body: { name = "", description = "", ...body } }) => {
        const signing_secret = newSecret();
        const record = {
          ...fieldsOf({ ...body, name, description, state: "enabled" }),
          secret: cipher.seal(principal.tenant, signing_secret),
        };
        return {
          ...(await webhooks.changed(
            tx,
            principal,
            await createRecord(tx, principal.tenant, "webhook", record),
            "created",
          )),
          signing_secret,
        };
      },
    ),
    // A tenant has few, and the client pages through these by id.
    get(
      {
        ...webhooks.all,
        summary: "List webhooks",
        query: pageQuery.omit({ page: true }).extend({ after_id: z.string().optional() }),
        response: pageOf(webhooks.all.response),
      },
      async ({ queries, principal, query }) => {
        const all = await selectRecords(queries, principal.tenant, "webhook")
          .orderBy("position", query.order)
          .execute();
        const rest = all.slice(all.findIndex(({ id }) => id === query.after_id) + 1);
        const data = rest.slice(0, query.limit).map(wire);
        return {
          data,
          next_page: null,
          has_more: rest.length > data.length,
          first_id: data[0]?.id ?? null,
          last_id: data.at(-1)?.id ?? null,
        };
      },
    ),
    webhooks.retrieve(),
    webhooks.update(
      fields.partial().extend({ state: z.enum(["enabled", "disabled"]).optional() }),
      (webhook, { tx, body }) =>
        updateRecord(
          tx,
          webhook,
          fieldsOf({
            ...webhook.body,
            ...given({ ...body, enabled_events: body.enabled_events?.length ? body.enabled_events : undefined }),
          }),
        ),
    ),
    post(
      {
        ...webhooks.one,
        ...withSecret,
        path: `${webhooks.one.path}/regenerate_signing_secret`,
        summary: "Replace a webhook's secret",
        body: jsonBody(z.strictObject({})),
      },
      async ({ tx, principal, record }) => {
        const [webhook, signing_secret] = [await webhooks.lock(tx, record), newSecret()];
        await webhooks.changed(
          tx,
          principal,
          await updateRecord(tx, webhook, {
            body: webhook.body,
            secret: cipher.seal(principal.tenant, signing_secret),
          }),
          "updated",
        );
        return { signing_secret };
      },
    ),
    webhooks.delete(
      ({ id }): BetaDeletedOrganizationWebhookEndpoint => ({
        id,
        webhook_endpoint_id: id,
        type: "webhook_endpoint_deleted",
      }),
    ),
  ];
}
