import { z } from "zod";
import { defineConfig, defineTool } from "../../src/index.ts";
import { inProcess } from "./in-process.ts";
import { obey } from "./session.ts";

const model = "claude-sonnet-5-6";

/** A server with a little of everything that a person can see or decide, and three people. Its script is `obey`. */
export async function openDesk() {
  const ran = [];
  const tool = (approval) =>
    defineTool({
      description: "Does it.",
      input: z.object({ order: z.string(), amount: z.number() }),
      approval,
      run: (input) => {
        ran.push(input);
        return `Paid ${input.amount} on ${input.order}`;
      },
    });
  const server = await inProcess(
    defineConfig({
      agents: {
        support: {
          model,
          tools: {
            pay: tool(undefined),
            tip: tool({ editable: ["amount"] }),
            refund: tool({ by: "manager", editable: ["amount"] }),
          },
          builtins: { read: "allow", write: "allow", edit: "ask", ask_user: "allow" },
        },
      },
    }),
  );
  server.model.script(obey);
  const as = (user: string, ...roles: string[]) => server.as({ tenant: "acme", user, roles });
  return { ...server, ran, alice: await as("alice"), max: await as("max", "manager"), ada: await as("ada", "admin") };
}

/** The text of a message that has `obey` make this call. */
export const callText = (tool: string, input: object) => JSON.stringify([{ tool, input }]);

export const QUESTION = {
  questions: [
    {
      question: "Which colour?",
      header: "Colour",
      multiSelect: false,
      options: [
        { label: "Red", description: "Warm" },
        { label: "Blue", description: "Cool" },
      ],
    },
  ],
};

/** A script whose first answer breaks off, and whose second has a note with an escape in it. */
export const brokenThenWhole = () => [
  { text: ["Half of ", "it"], cut: true, chunkDelayMs: 50 },
  { thinking: "Checking\nthe \x1b[2Jorder.", text: ["The whole ", "answer."], chunkDelayMs: 50 },
];
