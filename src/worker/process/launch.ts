import type { Agent } from "../../agents/agent.ts";
import type { Answer } from "../../egress/answer.ts";
import type { ModelRequest } from "../../egress/model-proxy.ts";
import type { Attempt } from "../../egress/network-proxy.ts";
import { AgentProcess } from "../../harness/agent-process.ts";
import type { Host } from "../../harness/host.ts";
import type { WorkerContext } from "../context.ts";
import { type ProcessEnvironment, type ProcessPlan, prepareEnvironment } from "./environment.ts";

/** All that a process can ask of the session that it serves. */
export interface Link extends Host {
  model(request: ModelRequest): Promise<Answer>;
  network(attempt: Attempt): Promise<void>;
}

export type LaunchPlan = Omit<ProcessPlan, "model" | "network">;

/** A started CLI in its surroundings. It can reach nothing until it is bound to a session, which happens once at most. */
export class Launch {
  readonly agent: Agent;
  readonly plan: LaunchPlan;
  environment!: ProcessEnvironment;
  cli!: AgentProcess;
  /** Whether it has finished starting. */
  ready = false;
  /** Whether it ended before it was bound. */
  lost = false;
  readonly #cleanUps: (() => unknown)[] = [];
  #link: Link | undefined;

  private constructor(plan: LaunchPlan) {
    this.plan = plan;
    this.agent = plan.agent;
  }

  static async start(context: WorkerContext, plan: LaunchPlan, link?: Link): Promise<Launch> {
    const launch = new Launch(plan);
    launch.#link = link;
    await launch.#start(context).catch(async (error: unknown) => {
      await launch.stop();
      throw error;
    });
    return launch;
  }

  bind(link: Link): void {
    if (this.#link) throw new Error("This process has already served a session.");
    this.#link = link;
  }

  /** Never rejects. */
  async stop(): Promise<void> {
    for (const cleanUp of this.#cleanUps.splice(0).reverse()) await Promise.allSettled([cleanUp()]);
  }

  async #start(context: WorkerContext): Promise<void> {
    const link = async (): Promise<Link> => this.#link ?? Promise.reject(new Error("This process has no session yet."));
    const plan: ProcessPlan = {
      ...this.plan,
      model: async (request) => (await link()).model(request),
      network: async (attempt) => (await link()).network(attempt),
    };
    this.environment = await prepareEnvironment(context, plan, (cleanUp) => this.#cleanUps.push(cleanUp));
    this.cli = new AgentProcess(this.environment.spec, {
      judge: async (call) => (await link()).judge(call),
      admit: async (toolUseId, opinion) => (await link()).admit(toolUseId, opinion),
      run: async (toolUseId) => (await link()).run(toolUseId),
      ran: async (call) => (await link()).ran(call),
      store: async (subpath, entries) => (await link()).store(subpath, entries),
      report: (report) => {
        if (this.#link) this.#link.report(report);
        else this.lost = true;
      },
    });
    this.#cleanUps.push(() => this.cli.kill());
    void this.cli.started().then(() => {
      this.ready = true;
      context.roomMade();
    });
  }
}
