import { refusal } from "../../egress/answer.ts";
import type { Attempt } from "../../egress/network-proxy.ts";
import { AgentProcess } from "../../harness/agent-process.ts";
import type { Host } from "../../harness/host.ts";
import { trimRequest } from "../../harness/trim/request.ts";
import type { WorkerContext } from "../context.ts";
import { type ProcessEnvironment, type ProcessPlan, prepareEnvironment } from "./environment.ts";
import { withPlaceholder, withPrompt } from "./prompt-slot.ts";
import type { TurnHost } from "./session-process.ts";

/** What a process can reach for as long as it has a session. */
export interface SessionHost extends Pick<Host, "store" | "ran"> {
  /** Its agent's system prompt. */
  prompt: string;
  network(attempt: Attempt): Promise<void>;
  lost(cause: string): void;
}

export const NO_TURN: TurnHost = {
  model: async () => refusal("No turn is open."),
  judge: async () => ({ deny: "No turn is open." }),
  admit: async () => ({ deny: "No turn is open." }),
  run: () => Promise.reject(new Error("No turn is open.")),
  report: () => {},
  hitCap: () => {},
  barsHost: () => false,
};

export type LaunchPlan = Omit<ProcessPlan, "model" | "network" | "barsHost">;

/** A started CLI in its environment. It can reach nothing until it is bound to a session, which happens once at most. */
export class Launch {
  readonly plan: LaunchPlan;
  environment!: ProcessEnvironment;
  cli!: AgentProcess;
  turn = NO_TURN;
  /** Whether it has finished starting. */
  ready = false;
  /** Whether it ended before it was bound. */
  lost = false;
  readonly #context: WorkerContext;
  readonly #cleanUps: (() => unknown)[] = [];
  #session: SessionHost | undefined;

  private constructor(context: WorkerContext, plan: LaunchPlan) {
    this.#context = context;
    this.plan = { ...plan, agent: withPlaceholder(plan.agent) };
  }

  static async start(context: WorkerContext, plan: LaunchPlan, session?: SessionHost): Promise<Launch> {
    const launch = new Launch(context, plan);
    launch.#session = session;
    await launch.#start().catch(async (error: unknown) => {
      await launch.stop();
      throw error;
    });
    return launch;
  }

  bind(session: SessionHost): void {
    if (this.#session) throw new Error("This process has already served a session.");
    this.#session = session;
  }

  /** Never rejects. */
  async stop(): Promise<void> {
    for (const cleanUp of this.#cleanUps.splice(0).reverse()) {
      try {
        await cleanUp();
      } catch (error) {
        this.#context.fault("close_process", error);
      }
    }
  }

  async #start(): Promise<void> {
    const session = (): SessionHost => {
      if (this.#session) return this.#session;
      throw new Error("This process has no session yet.");
    };
    const plan: ProcessPlan = {
      ...this.plan,
      // Trimmed first, so that nothing is taken out of the agent's own prompt.
      model: (request) =>
        this.turn.model(withPrompt(this.plan.trimmed ? trimRequest(request) : request, this.#session?.prompt ?? "")),
      network: async (attempt) => session().network(attempt),
      barsHost: (host, port) => this.turn.barsHost(host, port),
    };
    this.environment = await prepareEnvironment(this.#context, plan, (cleanUp) => this.#cleanUps.push(cleanUp));
    this.cli = new AgentProcess(this.environment.spec, {
      judge: (call) => this.turn.judge(call),
      admit: (toolUseId, opinion) => this.turn.admit(toolUseId, opinion),
      run: (toolUseId) => this.turn.run(toolUseId),
      ran: async (call) => session().ran(call),
      store: async (subpath, entries) => session().store(subpath, entries),
      report: (report) => {
        if (report.type !== "lost") this.turn.report(report);
        else if (this.#session) this.#session.lost(report.cause);
        else this.lost = true;
      },
    });
    this.#cleanUps.push(() => this.cli.kill());
    void this.cli.started().then(() => (this.ready = true));
  }
}
