import type { Database } from "../../db/database.ts";
import { isOutage } from "../../db/outage.ts";
import type { ServerSecret } from "../../db/secret.ts";
import { chargeLate, type MeteredRequest, type Payer } from "../../sessions/spend/meter.ts";
import { subjectOf } from "../../users/person.ts";
import type { WorkerContext } from "../context.ts";

/** Model requests that have yet to be charged. None starts while the database is down, so they cannot pile up. */
export class LateCharges {
  readonly #db: Database;
  readonly #secret: ServerSecret;
  readonly #fault: WorkerContext["fault"];
  readonly #owed = new Map<MeteredRequest, Payer>();

  constructor({ db, secret }: Pick<WorkerContext, "db" | "secret">, fault: WorkerContext["fault"]) {
    this.#db = db;
    this.#secret = secret;
    this.#fault = fault;
  }

  /** Tries at once, so that the turn's budget knows of it. Never rejects. */
  async add(payer: Payer, request: MeteredRequest): Promise<void> {
    try {
      await chargeLate(
        this.#db,
        payer,
        request,
        subjectOf(this.#secret, { tenant: payer.tenant_id, user: request.user }),
      );
    } catch (error) {
      this.#fault("meter", error);
      if (isOutage(error)) this.#owed.set(request, payer);
    }
  }

  async retry(): Promise<void> {
    const owed = [...this.#owed];
    this.#owed.clear();
    for (const [request, payer] of owed) await this.add(payer, request);
  }
}
