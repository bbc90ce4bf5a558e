import type { Queries } from "../../db/database.ts";
import type { CallResult, Step, StepBlock } from "../../db/tables/calls.ts";
import type { Exchange } from "../../db/tables/exchanges.ts";
import { blocksOf, type RequestBody } from "../../egress/conversation/messages.ts";
import { isOpening, type Past, pastOf, withPast } from "../../egress/conversation/restore.ts";
import { getCall, toldResults } from "../../gate/ledger/ledger.ts";
import { NOT_RUN } from "../../gate/ledger/results.ts";
import { renumbered } from "../../harness/tool-names.ts";
import { readExchanges, saveExchanges } from "../../sessions/log/exchanges.ts";
import { callsOf } from "../../sessions/log/journal.ts";
import type { Write } from "../../sessions/state/apply.ts";
import { findTask, type Task } from "../../sessions/threads/steps.ts";
import { readAgain } from "./read-again.ts";

/** One process's share of a thread's task. */
export class ThreadRun {
  readonly task: Task;
  exchanges: Exchange[];
  /** What its first model request is answered with: the calls that are still open, or its last words. */
  replay: Step | undefined;
  #past: Past | undefined;

  private constructor(task: Task, exchanges: Exchange[]) {
    this.task = task;
    this.exchanges = exchanges;
  }

  /** Undefined if the call's task has ended. */
  static async load(queries: Queries, sessionId: string, toolUseId: string): Promise<ThreadRun | undefined> {
    const found = await findTask(queries, sessionId, toolUseId);
    if (!found) return undefined;
    const { id: thread, step } = found;
    const run = new ThreadRun({ thread, toolUseId }, await readExchanges(queries, sessionId, thread));
    const last = run.exchanges.at(-1)?.reply;
    const calls = step ? callsOf(step) : last && "calls" in last ? last.calls : [];
    const results = await toldResults(queries, sessionId, calls);
    const open = step?.content.filter(({ type, id }) => type === "tool_use" && !results.has(id ?? "")) ?? [];
    if (step && calls.length === 0) run.replay = step;
    else if (step && open.length > 0)
      run.replay = { ...step, content: [...(await readAgain(queries, sessionId, thread)), ...open] };
    if (!last) return run;

    // A task that was stopped never came to the rest of its last batch.
    if (!step) for (const id of calls) if (!results.has(id)) results.set(id, NOT_RUN);
    const since = [...results].map(([id, result]) => resultBlock(id, result));
    // With no step on this task, what is on record is from earlier ones, and this is a follow-up.
    const followUp = step ? undefined : await getCall(queries, { session_id: sessionId, tool_use_id: toolUseId });
    const told = followUp ? blocksOf(String(followUp.input.prompt)) : [];
    run.#past = pastOf(run.exchanges, [...since, ...told], run.replay !== undefined);
    return run;
  }

  /** It is not used up, so a shell that asks first takes nothing from the CLI. */
  replayFor(body: RequestBody): Step | undefined {
    if (!this.replay || !isOpening(body)) return undefined;
    const offered = (body.tools ?? []).map(({ name }) => name);
    const content = this.replay.content.map((block) =>
      block.type === "tool_use" ? { ...block, name: renumbered(String(block.name), offered) } : block,
    );
    return { ...this.replay, content };
  }

  /** The request as the CLI would have made it, had it been with the thread from the start. */
  restored(body: RequestBody): RequestBody {
    return this.#past ? withPast(body, this.#past) : body;
  }

  /** Gives the write of a step's exchanges. If that fails, this process is not used again. */
  save(exchanges: Exchange[]): () => Write {
    const saved = saveExchanges(this.exchanges, exchanges, this.task.thread);
    this.exchanges = exchanges;
    return () => saved;
  }
}

function resultBlock(tool_use_id: string, { content, isError }: CallResult): StepBlock {
  return { type: "tool_result", tool_use_id, content, is_error: isError };
}
