import type { Logger } from "pino";
import type { Agent } from "../../agents/agent.ts";
import type { Queries } from "../../db/database.ts";
import { type Ending, failure } from "../../sessions/state/ending.ts";
import { inTime } from "../../tools/in-time.ts";

/** Gives a completed turn its agent's structured output. That is read from the ledger, where a crash cannot lose it. */
export async function withOutput(
  { queries, log }: { queries: Queries; log: Logger },
  { output: schema }: Agent,
  sessionId: string,
  turnId: string,
  ending: Ending,
): Promise<Ending> {
  if (!schema || ending.stop.type !== "end_turn") return ending;
  const call = await queries
    .selectFrom("calls")
    .select(["id", "input"])
    .where((row) =>
      row.and({
        session_id: sessionId,
        turn_id: turnId,
        server: "builtin",
        tool: "structured_output",
        state: "succeeded",
      }),
    )
    .orderBy("position", "desc")
    .executeTakeFirst();
  const failed = (err: unknown): undefined =>
    void log.error({ err, call: call?.id }, "the agent's output schema threw");
  const parsed = call && (await inTime(() => schema.parse(call.input)).catch(failed));
  return parsed?.ok
    ? { ...ending, output: parsed.value }
    : failure("The agent ended its turn without a valid structured output. Its calls show what it tried.");
}
