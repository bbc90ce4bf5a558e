import type { ChildProcess, ChildProcessWithoutNullStreams } from "node:child_process";
import type { UUID } from "node:crypto";
import { PassThrough } from "node:stream";
import { type Query, query, type SDKUserMessage } from "@anthropic-ai/claude-agent-sdk";
import type { Agent } from "../agents/agent.ts";
import type { TranscriptEntry } from "../db/tables/transcripts.ts";
import { cutTether } from "../sandbox/tether.ts";
import { cutPages } from "./cut-page.ts";
import { gateCallbacks } from "./gate-callbacks.ts";
import type { Host } from "./host.ts";
import { Mirror } from "./mirror.ts";
import { isolatedOptions, type Places } from "./options.ts";
import { type Prompt, resumePoint } from "./repair-transcript.ts";
import { withDocuments } from "./result-documents.ts";
import { servedTools } from "./subagents.ts";
import { toolServers } from "./tool-servers.ts";
import { translator } from "./translate.ts";

const STDERR_KEPT = 2000;

/** Where the SDK found its CLI. It looks by writing a whole diagnostic report, which stalls the event loop. */
let program: string | undefined;

export interface ProcessSpec {
  agent: Agent;
  places: Places;
  /** Whether it goes without the CLI's own text. */
  trimmed: boolean;
  transcriptId: string;
  /** The conversation so far. */
  transcript: readonly TranscriptEntry[];
  spawn(command: string[], env: Record<string, string | undefined>): ChildProcessWithoutNullStreams;
}

/** One CLI process, serving one session. */
export class AgentProcess {
  readonly #prompts = new PassThrough({ objectMode: true });
  readonly #query: Query;
  #child: ChildProcess | undefined;
  #exited: Promise<unknown> = Promise.resolve();
  #killed = false;
  #stderr = "";

  /** A transcript must already be placed in the config directory. */
  constructor({ agent, places, trimmed, transcriptId, transcript, spawn }: ProcessSpec, host: Host) {
    const resumeAt = resumePoint(transcript);
    const mirror = new Mirror(host.store);
    const documents = withDocuments(host.run);
    this.#query = query({
      prompt: this.#prompts,
      options: {
        ...isolatedOptions(agent, places, trimmed),
        ...gateCallbacks(agent, host, documents.hook, cutPages(agent)),
        ...(resumeAt ? { resume: transcriptId, resumeSessionAt: resumeAt } : { sessionId: transcriptId }),
        mcpServers: toolServers(servedTools(agent), documents.run),
        pathToClaudeCodeExecutable: program,
        // Otherwise a subagent's response is reported only if it has a call.
        forwardSubagentText: true,
        sessionStore: mirror,
        // The default stores nothing while a turn's first call waits.
        sessionStoreFlush: "eager",
        spawnClaudeCodeProcess: ({ command, args, env }) => {
          if (this.#killed) throw new Error("The process was stopped before it started.");
          program = command;
          const child = spawn([command, ...args], env);
          child.stderr.setEncoding("utf8").on("data", (text: string) => {
            this.#stderr = (this.#stderr + text).slice(-STDERR_KEPT);
          });
          this.#child = child;
          this.#exited = new Promise((resolve) => child.once("close", resolve).once("error", resolve));
          return child;
        },
      },
    });
    void this.#listen(agent, mirror, host);
  }

  /** Resolves when the CLI has finished starting, or has failed to. */
  async started(): Promise<void> {
    await this.#query.initializationResult().catch(() => {});
  }

  /** Starts a turn. The last one must have ended. */
  send({ uuid, content }: Prompt): void {
    const message = { role: "user", content } as SDKUserMessage["message"];
    this.#prompts.write({
      type: "user",
      uuid: uuid as UUID,
      parent_tool_use_id: null,
      message,
    } satisfies SDKUserMessage);
  }

  /** Ends the turn but keeps the process. */
  async interrupt(): Promise<void> {
    await this.#query.interrupt();
  }

  /** Ends one subagent. Its call fails, and the turn goes on. */
  stopSubagent(agentId: string): Promise<void> {
    return this.#query.stopTask(agentId);
  }

  /** Closing the query instead would fail the open call, ask the model again, and store both. */
  async kill(): Promise<void> {
    this.#killed = true;
    if (this.#child) cutTether(this.#child);
    this.#child?.stdout?.resume();
    await this.#exited;
    this.#prompts.end();
    this.#query.close();
  }

  async #listen(agent: Agent, mirror: Mirror, host: Host): Promise<void> {
    const translate = translator(agent);
    let lastWords: string | undefined;
    let cause = "The process exited.";
    try {
      for await (const message of this.#query) {
        if (message.type === "assistant" && !message.parent_tool_use_id)
          lastWords = message.error ? undefined : message.uuid;
        if (message.type === "result") {
          await mirror.caughtUp(message.is_error ? undefined : lastWords);
          lastWords = undefined;
        }
        for (const report of translate(message)) host.report(report);
      }
    } catch (error) {
      cause = (error as Error).message;
    }
    host.report({ type: "lost", cause: `${cause} ${this.#stderr}`.trim() });
  }
}
