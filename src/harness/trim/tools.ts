// The parts of the built-ins' definitions that do not hold under Tenantry.
import type { RequestBody } from "../../egress/conversation/messages.ts";

type Definition = NonNullable<RequestBody["tools"]>[number];

interface Cuts {
  /** From its description, and from those of its inputs. */
  text: RegExp;
  inputs?: string[];
}

const CUTS = new Map<string, Cuts>([
  // The gate refuses `isolation`, a subagent's model and effort are its author's to choose, and a thread can be followed up.
  [
    "Agent",
    {
      text: /\n- (A previously spawned agent|Each agent type's model|`isolation: )[^\n]*/g,
      inputs: ["isolation", "model", "effort"],
    },
  ],
  ["Bash", { text: /\n\nFor simple commands \(git, .*/gs, inputs: ["dangerouslyDisableSandbox"] }],
  [
    "WebFetch",
    { text: / — use an authenticated MCP tool or `gh` for those instead|; for a local server, use curl via Bash/g },
  ],
]);

export function trimTool(tool: Definition): Definition {
  const cuts = CUTS.get(tool?.name);
  if (!cuts) return tool;
  const described = <Thing extends Record<string, unknown>>(thing: Thing): Thing =>
    typeof thing?.description === "string"
      ? { ...thing, description: thing.description.replace(cuts.text, "") }
      : thing;
  const schema = tool.input_schema as { properties?: Record<string, Record<string, unknown>> } | undefined;
  const inputs = Object.entries(schema?.properties ?? {}).filter(([name]) => !cuts.inputs?.includes(name));
  const properties = Object.fromEntries(inputs.map(([name, input]) => [name, described(input)]));
  return { ...described(tool), input_schema: { ...schema, properties } };
}
