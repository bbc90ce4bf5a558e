// The kinds of route. Each checks access, then the query, then the body, and documents itself from the same schemas.
import { type RouteConfig, z } from "@hono/zod-openapi";
import type { Database, Queries, Tx } from "../db/database.ts";
import { MAX_PAGE_BYTES } from "../db/page.ts";
import { Refusal } from "../db/refusal.ts";
import type { Access } from "./access.ts";
import type { Http } from "./context.ts";
import { describeRoute } from "./describe-route.ts";
import { checkIdempotencyKey, firstResponse, once, openResponse, sealResponse } from "./idempotency.ts";
import { type BodyReader, bodyArrives, MAX_BODY_BYTES } from "./json-body.ts";
import { ROW_BYTES } from "./memory/budgets.ts";
import { withRoomForAnswer, withRoomForBody } from "./memory/holds.ts";
import { readQuery } from "./read-query.ts";

export interface Route {
  doc: RouteConfig;
  answer(http: Http, db: Database, operatorKey: string, mayWrite: MayWrite): Promise<Response>;
}

/** Refuses a caller who has been erased since the request began. */
type MayWrite = () => Promise<void>;

type ParamsOf<Path> = Path extends `${string}{${infer Name}}${infer Rest}` ? Name | ParamsOf<Rest> : never;

interface Spec<Path extends string, Granted, Query extends z.ZodObject, Answer extends z.ZodType> {
  /** Name each parameter after what it identifies: `/v1/sessions/{session_id}`. */
  path: Path;
  summary: string;
  access: Access<Granted, ParamsOf<NoInfer<Path>>>;
  query?: Query;
  response: Answer;
  /** For a route that answers with a `Response` of its own. Default: JSON. */
  mediaType?: string;
}

type Input<Path, Granted, Query> = Granted & {
  params: Record<ParamsOf<Path>, string>;
  query: z.output<Query>;
  http: Http;
};

export function get<Path extends string, Granted, Query extends z.ZodObject, Answer extends z.ZodType>(
  spec: Spec<Path, Granted, Query, Answer>,
  handle: (input: Input<Path, Granted, Query> & { queries: Queries }) => Promise<z.output<Answer> | Response>,
): Route {
  return {
    doc: describeRoute("get", spec),
    answer: (http, { queries }) =>
      withRoomForAnswer(http, MAX_PAGE_BYTES, async () => handle({ ...(await admit(spec, http, queries)), queries })),
  };
}

interface Change<Given, Body, Answer, Prepared> {
  body: BodyReader<Body>;
  holdsSecret?: boolean;
  /** Tried first, for a request with no `Idempotency-Key`. It does the whole change in one statement, or nothing and gives undefined. */
  atOnce?(input: Given & { body: Body; queries: Queries }): Promise<Answer | undefined>;
  /** For whatever waits on something other than the database, which a transaction must not. */
  prepare?(input: Given & { body: Body; queries: Queries }): Promise<Prepared>;
  /** Runs once the body has been read, whether or not the change was made. */
  after?(input: Given & { body: Body }): Promise<void>;
}

/** The handler runs in one transaction, which also records the request's `Idempotency-Key` and its response. */
export function post<
  Path extends string,
  Granted,
  Query extends z.ZodObject,
  Answer extends z.ZodType<object>,
  Body,
  Prepared = undefined,
>(
  spec: Spec<Path, Granted, Query, Answer> &
    Change<Input<Path, Granted, Query>, Body, NoInfer<z.output<Answer>>, Prepared>,
  handle: (
    input: Input<Path, Granted, Query> & { body: Body; prepared: Prepared; tx: Tx },
  ) => Promise<z.output<Answer>>,
): Route {
  const work = async (http: Http, db: Database, operatorKey: string, mayWrite: MayWrite): Promise<unknown> => {
    const input = await admit(spec, http, db.queries);
    const read = await spec.body.read(http);
    return change(input, read, db, operatorKey, mayWrite)
      .finally(() => spec.body.cleanUp?.(http, read.body))
      .finally(() => spec.after?.({ ...input, body: read.body }));
  };
  const change = async (
    input: Input<Path, Granted, Query>,
    { body, digest }: { body: Body; digest: string },
    db: Database,
    operatorKey: string,
    mayWrite: MayWrite,
  ): Promise<unknown> => {
    const { http } = input;
    await mayWrite();
    const key = http.req.header("idempotency-key");
    const given = { ...input, body, queries: db.queries };
    const done = key === undefined ? await spec.atOnce?.(given) : undefined;
    if (done) return done;
    const prepare = async (): Promise<Prepared> => {
      const prepared = await spec.prepare?.(given);
      if (spec.prepare) await mayWrite();
      return prepared as Prepared;
    };
    if (key === undefined)
      return prepare().then((prepared) => db.transaction((tx) => handle({ ...input, body, prepared, tx })));

    checkIdempotencyKey(key);
    const attempt = { caller: http.var.caller, key, fingerprint: `${http.req.path} ${digest}` };
    const opened = (response: unknown): unknown => (spec.holdsSecret ? openResponse(response, operatorKey) : response);
    // What is prepared may work only once, as the exchange of an OAuth code does.
    const first = spec.prepare && (await firstResponse(db.queries, attempt));
    if (first !== undefined) return opened(first);
    const prepared = await prepare();
    const kept = await db.transaction((tx) =>
      once(tx, attempt, async () => {
        const answer: { id?: string; user?: string } = await handle({ ...input, body, prepared, tx });
        const subject = Object.values<string>(input.params)[0] ?? answer.id ?? null;
        return {
          subject,
          about_user: answer.user ?? null,
          response: spec.holdsSecret ? sealResponse(answer, operatorKey) : answer,
        };
      }),
    );
    return opened(kept);
  };
  const { formBytes } = spec.body;
  return {
    doc: describeRoute("post", spec),
    answer(http, db, operatorKey, mayWrite) {
      const answer = (): Promise<unknown> => work(http, db, operatorKey, mayWrite);
      if (!formBytes) return withRoomForJson(http, spec.body, answer);
      // A form may take minutes to arrive, and its routes read and answer little.
      return withRoomForBody(http, formBytes, async () => http.json((await answer()) as object));
    },
  };
}

/** A POST that answers with a stream. The handler makes its own transactions, and its own retries harmless. */
export function postAndStream<Path extends string, Granted, Query extends z.ZodObject, Body>(
  spec: Spec<Path, Granted, Query, z.ZodType> & { body: BodyReader<Body> },
  handle: (input: Input<Path, Granted, Query> & { body: Body; mayWrite: MayWrite }) => Promise<Response>,
): Route {
  return {
    doc: describeRoute("post", spec),
    answer: (http, { queries }, _, mayWrite) =>
      withRoomForJson(http, spec.body, async () => {
        const input = await admit(spec, http, queries);
        const { body } = await spec.body.read(http);
        await mayWrite();
        return handle({ ...input, body, mayWrite });
      }),
  };
}

function withRoomForJson(
  http: Http,
  { maxBytes = MAX_BODY_BYTES }: BodyReader<unknown>,
  work: () => Promise<unknown>,
): Promise<Response> {
  return withRoomForBody(http, maxBytes, async () => {
    // First, so that a slow sender keeps no row in memory and no room from the caller's other requests.
    await bodyArrives(http, maxBytes);
    return withRoomForAnswer(http, ROW_BYTES, work);
  });
}

/** A DELETE. The handler runs in one transaction. */
export function remove<Path extends string, Granted, Query extends z.ZodObject, Answer extends z.ZodType<object>>(
  spec: Spec<Path, Granted, Query, Answer>,
  handle: (input: Input<Path, Granted, Query> & { tx: Tx }) => Promise<z.output<Answer>>,
): Route {
  return {
    doc: describeRoute("delete", spec),
    answer: (http, db, _, mayWrite) =>
      withRoomForAnswer(http, ROW_BYTES, async () => {
        const input = await admit(spec, http, db.queries);
        await mayWrite();
        return db.transaction((tx) => handle({ ...input, tx }));
      }),
  };
}

/** A DELETE that takes more than one transaction. It holds no room in memory, since it may wait for long. */
export function removeInSteps<Path extends string, Granted, Query extends z.ZodObject, Answer extends z.ZodType>(
  spec: Spec<Path, Granted, Query, Answer>,
  handle: (input: Input<Path, Granted, Query>) => Promise<Response>,
): Route {
  return {
    doc: describeRoute("delete", spec),
    answer: async (http, db) => handle(await admit(spec, http, db.queries)),
  };
}

const NO_QUERY = z.object({});

async function admit<Path extends string, Granted, Query extends z.ZodObject>(
  spec: Spec<Path, Granted, Query, z.ZodType>,
  http: Http,
  queries: Queries,
): Promise<Input<Path, Granted, Query>> {
  const params = http.req.param() as Record<ParamsOf<Path>, string>;
  if (Object.values<string>(params).some((id) => id.includes("\0"))) {
    throw new Refusal("not_found", "The path holds a NUL character, which no id does. Check the id.");
  }
  const granted = await spec.access(http.var.caller, params, queries);
  return { ...granted, params, query: readQuery(http, spec.query ?? NO_QUERY) as z.output<Query>, http };
}
