import type { Catalog } from "../../agents/catalog.ts";
import { currentRevision, type Revision } from "../../agents/revision.ts";
import type { Queries } from "../../db/database.ts";
import type { Exchange } from "../../db/tables/exchanges.ts";
import type { Source } from "../../egress/conversation/compose.ts";
import type { RequestBody } from "../../egress/conversation/messages.ts";
import type { ModelRequest } from "../../egress/model-proxy.ts";
import { betasIn } from "../../egress/providers/dialects.ts";
import { readExchanges, saveExchanges } from "../../sessions/log/exchanges.ts";
import { readInstructions } from "../../sessions/log/inbox.ts";
import { isRevised, reviseSession } from "../../sessions/manage/revise-session.ts";
import type { Session } from "../../sessions/session.ts";
import { joinWrites, type Write } from "../../sessions/state/apply.ts";
import { resumeMarker } from "../session/recovery.ts";
import type { Work } from "../turn/work.ts";
import { agentIdOf } from "./subagents.ts";
import { SummaryWait } from "./summary-wait.ts";
import type { ThreadRun } from "./thread-run.ts";

/** Between turns, a conversation that is larger than this is left to the database. */
const IDLE_CHARS = 1_000_000;

const charsOf = (exchanges: readonly Exchange[]): number =>
  exchanges.reduce((sum, { messages, head }) => sum + messages.length + JSON.stringify(head ?? "").length, 0);

/** What one process's session has told the provider. A subagent's exchanges are with its `ThreadRun`. */
export class Conversation {
  readonly summary = new SummaryWait();
  readonly #queries: Queries;
  readonly #session: Session;
  readonly #revision: Revision;
  #exchanges: Promise<Exchange[]> | undefined;
  #instructions: Promise<string[]> | undefined;
  #lastStep: Work["lastStep"];

  /** `isNew`: the session has no transcript, and so nothing to load. */
  constructor(queries: Queries, catalog: Catalog, session: Session, isNew: boolean) {
    this.#queries = queries;
    this.#session = session;
    this.#revision = currentRevision(catalog, session);
    if (isNew) [this.#exchanges, this.#instructions] = [Promise.resolve([]), Promise.resolve([])];
  }

  get revision(): string {
    return this.#revision.revision;
  }

  /** Starts to load what the turn's first request will need. */
  turnBegins({ turn, instructed, lastStep }: Work): void {
    this.#lastStep = lastStep;
    this.#exchanges ??= readExchanges(this.#queries, this.#session.id);
    if (instructed || !this.#instructions)
      this.#instructions = readInstructions(this.#queries, this.#session.id, turn.eventId);
    // A failure is for that request to meet.
    void Promise.allSettled([this.#exchanges, this.#instructions]);
  }

  async turnEnds(): Promise<void> {
    if (charsOf((await this.#exchanges?.catch(() => [])) ?? []) > IDLE_CHARS) this.#exchanges = undefined;
  }

  /** Null for a request that is part of no conversation, such as one to sum up a web page. */
  async sourceOf(request: ModelRequest, body: RequestBody, run: ThreadRun | undefined): Promise<Source | null> {
    const { kind, searches } = request;
    // A search that was kept on record could be made again without passing the gate.
    if (kind === "other" || searches) return null;
    const known = { body, betas: betasIn(request), marker: resumeMarker(this.#session) };
    if (agentIdOf(request) !== undefined)
      return { ...known, body: run?.restored(body) ?? body, exchanges: run?.exchanges ?? [], instructions: [] };
    if (kind === "compaction") this.summary.expect();
    const [exchanges = [], instructions = []] = await Promise.all([this.#exchanges, this.#instructions]);
    const unrecorded = {
      lastStep: this.#lastStep,
      edited: exchanges.length === 0 && isRevised(this.#session, this.#revision),
    };
    return { ...known, exchanges, instructions, unrecorded };
  }

  /** Gives the write of a step's exchanges, for the commit that journals it. If that fails, this process is not used again. */
  async save(exchanges: Exchange[]): Promise<(session: Session) => Write> {
    const saved = saveExchanges((await this.#exchanges) ?? [], exchanges);
    this.#exchanges = Promise.resolve(exchanges);
    return (session) => joinWrites(saved, reviseSession(session, this.#revision));
  }
}
