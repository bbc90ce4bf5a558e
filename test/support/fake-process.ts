import { randomUUID } from "node:crypto";
import { StepReader } from "../../src/egress/step-stream.ts";
import { Conversation } from "../../src/worker/model/conversation.ts";
import { NO_TURN } from "../../src/worker/process/launch.ts";
import { mirror } from "../../src/worker/process/mirror.ts";

/** Stands in for the CLI, for tests of the runner: a bare agent loop over the same calls. What the real one does is tested end to end. */
export class FakeProcess {
  alive = true;
  roots = [];
  turn = NO_TURN;
  #gone = new AbortController();

  constructor(context, lease, { agent, transcript }, hooks) {
    const conversation = new Conversation(context.db.queries, context.catalog, lease.session, transcript.length === 0);
    Object.assign(this, { lease, agent, conversation, hooks, entries: [...transcript] });
  }

  serve(turn = NO_TURN) {
    if (this.alive) this.turn = turn;
  }

  send({ uuid, content }) {
    this.#gone = new AbortController();
    this.#loop(uuid, content, this.#gone.signal).catch((error) => this.die(error.message));
  }

  async interrupt() {
    this.#gone.abort();
    this.turn.report({ type: "ended", error: "Interrupted." });
  }

  /** As when it is killed from outside. */
  die(cause = "Killed.") {
    this.turn.report({ type: "lost", cause });
    void this.stop();
  }

  stop() {
    this.serve();
    this.alive = false;
    this.#gone.abort();
    this.stopped ??= this.lease
      .flush()
      .catch(() => {})
      .then(() => this.hooks.stopping?.());
    return this.stopped;
  }

  builtinStarts() {}
  async refresh() {}
  async turnEnds() {}
  memory = async () => 0;

  async #loop(uuid, content, gone) {
    await this.#add("user", { content }, uuid);
    while (!gone.aborted) {
      const { status, body } = await this.turn.model({ ...this.#request(), gone });
      if (gone.aborted) return;
      if (status !== 200) return this.turn.report({ type: "ended", error: body });
      const step = messageIn(body);
      this.turn.report({ type: "step", id: step.id });
      await this.#add("assistant", step);
      const calls = step.content.filter(({ type }) => type === "tool_use");
      if (calls.length === 0) return this.turn.report({ type: "ended" });
      for (const { id, name, input } of calls) {
        const call = { toolUseId: id, server: "app", tool: name.replace("mcp__app__", ""), input };
        const result = await this.#call(call);
        if (gone.aborted) return;
        this.turn.report({ type: "result", call, result });
        const block = { type: "tool_result", tool_use_id: id, content: result.content, is_error: result.isError };
        await this.#add("user", { content: [block] });
      }
    }
  }

  async #call(call) {
    const judged = await this.turn.judge(call).catch(() => ({ deny: "The gate failed." }));
    const { deny } = judged.deny ? judged : await this.turn.admit(call.toolUseId, { asks: false });
    return deny ? { content: [{ type: "text", text: deny }], isError: true } : this.turn.run(call.toolUseId);
  }

  #request() {
    const messages = [];
    for (const { type: role, message } of this.entries) {
      if (messages.at(-1)?.role === role) messages.at(-1).content.push(...message.content);
      else messages.push({ role, content: [...message.content] });
    }
    const tools = this.agent.tools.map(({ name }) => ({ name: `mcp__app__${name}`, input_schema: { type: "object" } }));
    const body = { model: this.agent.model, max_tokens: 100, stream: true, messages, tools };
    return {
      kind: "main",
      path: "/v1/messages",
      headers: { "anthropic-version": "2023-06-01" },
      body,
      searches: false,
    };
  }

  async #add(type, message, uuid = randomUUID()) {
    if (!this.alive) return;
    const entry = { type, uuid, parentUuid: this.entries.at(-1)?.uuid ?? null, message: { ...message, role: type } };
    this.entries.push(entry);
    await mirror(this.lease, { entries: [entry], inTurn: true }, { alive: () => this.alive, failed() {} });
  }
}

function messageIn(stream: string) {
  const reader = new StepReader();
  for (const [, data] of stream.matchAll(/^data: (.*)$/gm)) reader.add(JSON.parse(data));
  return reader.step;
}
