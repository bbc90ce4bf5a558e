import { actionOf } from "./actions.ts";
import { comment, literal } from "./code.ts";
import { surroundings } from "./differences.ts";
import { oneAfterAnother } from "./in-turn.ts";
import { reproducible } from "./leave-out.ts";
import { People } from "./people.ts";
import type { Recording } from "./recording.ts";
import { scriptWriter } from "./script.ts";
import { writeSteps } from "./steps.ts";

export const WARNINGS = [
  "It holds a user's own words, your tools' results and the tenant's variables. Read it before you commit or share it.",
  "It runs your config's real tools again, with the recorded inputs. Point them at test data first.",
];

const IMPORTS = [
  'import assert from "node:assert/strict";',
  'import { after, test } from "node:test";',
  'import { assertCalls, testServer } from "tenantry/testing";',
];

/** A test for `node --test` that plays the session again, and each way in which it differs from the session. */
export function testFile(recording: Recording, config: string): { code: string; differences: string[] } {
  const { session, threads } = recording;
  const differences = new Set(surroundings(recording));
  const differs = (how: string): void => void differences.add(how);
  const people = new People(recording, differs);
  const opening = openSession(recording, people);

  const events = oneAfterAnother(reproducible(recording.events, differs), differs);
  const steps = writeSteps(
    events,
    Date.parse(session.created_at),
    (at) => actionOf(events, at, { recording, people, differs }),
    scriptWriter(events, threads, differs),
  );
  if (steps.length === 0)
    throw new Error(
      "This session has no turn that has ended or waits for a person, so there is nothing to record yet.",
    );

  const setUp = [
    `await server.clock.set(${literal(session.created_at)});`,
    ...people.declarations(),
    ...opening,
    "let turn;",
  ];
  const body = [setUp, ...steps].map((lines) => lines.join("\n").replace(/^/gm, "  ")).join("\n\n");
  const code = `${comment(`Recorded from the session ${session.id}. Only the model is scripted, so no key is needed.`)}
${WARNINGS.map((warning) => comment(warning)).join("\n")}
//
// How it differs from the session:
${[...differences].map((difference) => comment(`- ${difference}`, "  ")).join("\n")}
${IMPORTS.join("\n")}

const server = await testServer(${literal(config)}, { script: [] });
after(() => server.close());

test(${literal(session.title || `${session.agent.id} does as it did on ${session.created_at.slice(0, 10)}`)}, async () => {
${body}
});
`;
  return { code, differences: [...differences] };
}

function openSession({ session, me }: Recording, people: People): string[] {
  const owner = people.user(session.user);
  const metadata = Object.keys(session.metadata).length > 0 ? session.metadata : undefined;
  const agent = session.agent.id;
  if (session.async_tools?.type !== "enabled")
    return [
      `const session = await ${owner}.session(${literal(agent)}${metadata ? `, ${literal({ metadata }, 50)}` : ""});`,
    ];
  // Only an admin may ask for that.
  const fields = { agent, environment_id: "default", metadata, async_tools: session.async_tools };
  const admin = { tenant: me.tenant.id, user: "back-end", roles: ["admin"] };
  return [
    `const backEnd = await server.as(${literal(admin)});`,
    `const forUser = ${literal({ headers: { "tenantry-user": encodeURIComponent(session.user) } })};`,
    `const { id } = await backEnd.client.beta.sessions.create(${literal(fields, 70)}, forUser);`,
    `const session = ${owner}.open(id);`,
  ];
}
