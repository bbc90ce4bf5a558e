import type { Reply } from "./reply.ts";
import type { ModelRequest } from "./request.ts";
import { fullName } from "./tool-names.ts";

type Calls = NonNullable<Exclude<Reply, string>["calls"]>;

/** What a subagent has yet to say, and how many results it has had. */
interface Task {
  prompt: string;
  replies: Reply[];
  results: number;
}

const callsOf = (reply: Reply | undefined): Calls => (typeof reply === "object" && reply.calls) || [];

/** Answers with the replies in order. Subagents run side by side, so one whose call has `replies` gets those. */
export function play(script: Reply[]): (request: ModelRequest) => Reply {
  const tasks: Task[] = [];
  let played = 0;
  return (request) => {
    const task = request.kind === "subagent" ? taskOf(request, tasks) : undefined;
    const reply = task ? task.replies.shift() : script[played++];
    if (reply === undefined) {
      throw new Error(
        task
          ? `The replies for the subagent's task "${task.prompt}" ran out. Add a reply.`
          : `The script ran out: it has ${script.length} replies and this is request ${played}. Add a reply.`,
      );
    }
    if (task) task.results += callsOf(reply).length;
    for (const { input, replies } of callsOf(reply))
      if (replies)
        tasks.push({ prompt: String(Reflect.get(input, "prompt")).trim(), replies: [...replies], results: 0 });
    return reply;
  };
}

/** A request does not name its subagent. Of those with one prompt, it is the one that has come as far, and has the tools. */
function taskOf({ prompt, results, tools }: ModelRequest, tasks: Task[]): Task | undefined {
  const same = tasks.filter((task) => task.prompt === prompt.trim());
  const asFar = same.filter((task) => task.replies.length > 0 && task.results === results.length);
  const offered = ({ replies }: Task): number =>
    replies.flatMap(callsOf).reduce((sum, { tool }) => sum + (tools.includes(fullName(tool, tools)) ? 1 : -1000), 0);
  return asFar.toSorted((a, b) => offered(b) - offered(a))[0] ?? same.at(-1);
}
