import type { EventBody, StoredEvent, ToolUse } from "../../sessions/log/events.ts";
import type { Lookups, UseEvent } from "./lookups.ts";
import type { OwnCall, Part, ShownCall } from "./parts.ts";

type Of<Type> = Extract<EventBody, { type: Type }>;
type ResultEvent = Of<"agent.tool_result" | "agent.mcp_tool_result" | "user.custom_tool_result">;

const callOf = ({ id, body }: UseEvent): ShownCall => ({ id: body.call_id ?? id, tool: body.name, input: body.input });
const asks = ({ body }: UseEvent): boolean => "evaluated_permission" in body && body.evaluated_permission === "ask";

/** Whether the session's own user is the one to answer. */
function isOwn(use: UseEvent): boolean {
  const { body } = use;
  return body.type === "agent.custom_tool_use" || (asks(use) && !body.roles && !body.connect);
}

/**
 * The calls of one reply. Those that the client must answer are held until its end: front ends look for them there, and one that
 * is answered meanwhile must not be run or asked about again.
 */
export class ReplyCalls {
  readonly #lookups: Lookups;
  readonly #given: readonly string[];
  readonly #uses = new Map<string, UseEvent>();
  readonly #held = new Map<string, UseEvent>();

  /** `given`: the calls whose result the client says that it has sent. It holds those already, in its own form. */
  constructor(lookups: Lookups, given: readonly string[]) {
    this.#lookups = lookups;
    this.#given = given;
  }

  get own(): OwnCall[] {
    return [...this.#held.values()].map((use) => ({ ...callOf(use), approval: asks(use) ? use.id : undefined }));
  }

  /** Undefined for an event that is about no call. */
  async partsOf(event: StoredEvent): Promise<Part[] | undefined> {
    const { id, body } = event;
    switch (body.type) {
      case "agent.tool_use":
      case "agent.mcp_tool_use":
      case "agent.custom_tool_use":
        return this.begin({ ...event, body });
      case "user.tool_confirmation":
        if (body.result === "deny" || body.still_needed) return [];
        return this.#about(body.tool_use_id, (use) => {
          const edited = { ...use, body: { ...use.body, input: { ...use.body.input, ...body.input } } };
          this.#uses.set(use.id, edited);
          return [...this.#release(use), { is: "call", call: callOf(edited) }];
        });
      case "agent.tool_display":
        return this.#about(body.tool_use_id, (use) => {
          const { id: toolCallId, tool } = callOf(use);
          return [{ is: "data", kind: "show", id, data: { toolCallId, tool, value: body.value } }];
        });
      case "agent.tool_result":
        return this.#end(body.tool_use_id, id, body);
      case "agent.mcp_tool_result":
        return this.#end(body.mcp_tool_use_id, id, body);
      case "user.custom_tool_result":
        return this.#end(body.custom_tool_use_id, id, body);
      default:
        return undefined;
    }
  }

  begin(use: UseEvent): Part[] {
    this.#uses.set(use.id, use);
    if (!isOwn(use)) return [asks(use) ? waiting(use, false) : { is: "call", call: callOf(use) }];
    this.#held.set(use.id, use);
    return [];
  }

  /** A client's call that is cut off gets no result event. It ends with its turn, unless it is among those that still wait. */
  dropClientCallsBut(waits: readonly string[]): void {
    for (const use of this.#held.values()) if (!asks(use) && !waits.includes(use.id)) this.#held.delete(use.id);
  }

  #end(useId: string, id: string, result: ResultEvent): Promise<Part[]> {
    return this.#about(useId, (use) => {
      const {
        content,
        is_error: isError,
        outcome,
        goes_on_as,
      } = { outcome: undefined, goes_on_as: undefined, ...result };
      const [released, call] = [this.#release(use), callOf(use)];
      const isEcho = result.type === "user.custom_tool_result" && this.#given.includes(call.id);
      return goes_on_as || isEcho
        ? released
        : [...released, { is: "call", call }, { is: "result", id, call, content, isError, outcome }];
    });
  }

  #release(use: UseEvent): Part[] {
    this.#held.delete(use.id);
    return asks(use) && !isOwn(use) ? [waiting(use, true)] : [];
  }

  /** A call in the background may have been made many replies ago. */
  async #about(useId: string, parts: (use: UseEvent) => Part[]): Promise<Part[]> {
    const use = this.#uses.get(useId) ?? (await this.#lookups.event<UseEvent>(useId));
    return use ? parts(use) : [];
  }
}

function waiting(use: UseEvent, over: boolean): Part {
  const [{ id, tool, input }, { roles = [], connect, background = false }] = [callOf(use), use.body as ToolUse];
  return {
    is: "data",
    kind: "waiting",
    id,
    data: { toolCallId: id, tool, input, approvalId: use.id, roles, connect, background, over },
  };
}
