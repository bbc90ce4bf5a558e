// On some models, the CLI refuses to change a file that the same subagent has not read, and one that is started afresh has read
// none. Neither `seedReadState` nor the SDK's own resume gets past that. test/thread-parking.test.ts pins it.
import type { Queries } from "../../db/database.ts";
import type { StepBlock } from "../../db/tables/calls.ts";

/**
 * The calls that go ahead of a thread's open changes to files that it knows, so that their approvals stand. They pass the gate
 * like any other, and the model is not told of them.
 */
export async function readAgain(queries: Queries, session_id: string, thread_id: string): Promise<StepBlock[]> {
  const calls = await queries
    .selectFrom("calls")
    .select(["tool_use_id", "tool", "input", "state"])
    .where((row) => row.and({ session_id, thread_id, server: "builtin" }))
    .where("tool", "in", ["read", "write", "edit"])
    .execute();
  const changes = calls.filter(({ tool, state }) => tool !== "read" && ["open", "asked", "decided"].includes(state));
  const read = calls.filter(({ state }) => state === "succeeded");
  return changes.flatMap(({ tool_use_id, input: { file_path } }) => {
    if (!read.some(({ input }) => input.file_path === file_path)) return [];
    // The id changes only once a read has succeeded, so one that waits for an approval keeps it.
    const stem = `${tool_use_id}_read`;
    const id = stem + read.filter((call) => call.tool_use_id.startsWith(stem)).length;
    return [{ type: "tool_use", id, name: "Read", input: { file_path, limit: 1 } }];
  });
}
