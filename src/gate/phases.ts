import type { Task } from "../sessions/threads/steps.ts";
import type { CallRequest } from "./call-request.ts";

type Phase =
  | { is: "checking" }
  /** On a person or on a client's tool. */
  | { is: "waiting"; eventId: string }
  /** Its wait is over, and the ledger may already hold its result. */
  | { is: "decided" }
  | { is: "running" }
  /** It has its result, which the process has not yet taken in. */
  | { is: "answered" };

/** A subagent's task that nothing but an answer can move on. */
export interface HeldTask {
  task: Task;
  event_ids: string[];
}

const ASKS_THE_MODEL = new Set(["agent", "web_fetch", "web_search"]);

/** Where each of a process's unanswered calls stands, and what that means for stopping the process. */
export class Phases {
  readonly #calls = new Map<string, Phase & { call: CallRequest }>();
  readonly #changed: () => void;

  constructor(changed: () => void) {
    this.#changed = changed;
  }

  set(call: CallRequest, phase: Phase): void {
    this.#calls.set(call.toolUseId, { ...phase, call });
    this.#changed();
  }

  /** Forgets a call, and gives the phase it was in. */
  take(toolUseId: string): Phase["is"] | undefined {
    const phase = this.#calls.get(toolUseId);
    this.#calls.delete(toolUseId);
    this.#changed();
    return phase?.is;
  }

  /** Until a call has looked again, it is not known to wait. */
  doubtWaits(): void {
    for (const { is, call } of this.#all())
      if (is === "waiting") this.#calls.set(call.toolUseId, { is: "decided", call });
  }

  get isEmpty(): boolean {
    return this.#calls.size === 0;
  }

  /** Whether the CLI, if interrupted now, would put its own words in place of a call's true result. */
  get busy(): boolean {
    return this.#all().some(({ is }) => is !== "checking");
  }

  /** Whether a tool is running in the worker, where it would outlive the process. */
  get runningHere(): boolean {
    return this.#all().some(({ is, call }) => is === "running" && call.server !== "builtin");
  }

  get runningInProcess(): boolean {
    return this.#all().some(({ is, call }) => is === "running" && call.server === "builtin");
  }

  isRunning(builtin: string): boolean {
    return this.running(builtin).length > 0;
  }

  running(builtin: string): CallRequest[] {
    const calls = this.#all().flatMap(({ is, call }) => (is === "running" ? [call] : []));
    return calls.filter(({ server, tool }) => server === "builtin" && tool === builtin);
  }

  /** Whether a call is under way that needs no model request to go on. */
  get working(): boolean {
    return this.#all().some(
      ({ is, call }) =>
        is !== "answered" && is !== "waiting" && !(call.server === "builtin" && ASKS_THE_MODEL.has(call.tool)),
    );
  }

  /** The tool-use events that hold up the turn. Empty while any other call is under way, or any subagent is at work. */
  get waitingOn(): string[] {
    const held = this.heldTasks;
    const phases = this.#all().filter(({ call }) => !held.some(({ task }) => task.toolUseId === call.toolUseId));
    return eventsAwaited(phases);
  }

  get heldTasks(): HeldTask[] {
    const tasks = new Map(this.#all().flatMap(({ call: { task } }) => (task ? [[task.toolUseId, task] as const] : [])));
    return [...tasks.values()].flatMap((task) => {
      const event_ids = eventsAwaited(this.#all().filter(({ call }) => call.task?.toolUseId === task.toolUseId));
      return event_ids.length > 0 ? [{ task, event_ids }] : [];
    });
  }

  #all(): (Phase & { call: CallRequest })[] {
    return [...this.#calls.values()];
  }
}

/** Empty unless all that have no result are waiting. */
function eventsAwaited(phases: readonly Phase[]): string[] {
  const open = phases.filter(({ is }) => is !== "answered");
  const ids = open.flatMap((phase) => (phase.is === "waiting" ? [phase.eventId] : []));
  return ids.length === open.length ? ids : [];
}
