// Pins the order in which the real CLI decides a call: hooks, deny rules, ask rules, mode, allow rules, canUseTool.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gateCallbacks } from "../src/harness/gate-callbacks.ts";
import { bareQuery } from "./support/bare.ts";

const rule = ["Bash(touch *)"];
const bypass = { permissionMode: "bypassPermissions", allowDangerouslySkipPermissions: true };

async function attempt(options) {
  const { cwd } = await bareQuery([{ calls: [{ tool: "bash", input: { command: "touch ran" } }] }, "Done."], {
    tools: ["Bash"],
    ...options,
  });
  return existsSync(join(cwd, "ran"));
}

test.each([
  ["1: a hook's denial beats an allow rule and the mode", { hook: "deny", allow: rule, ...bypass }, false, false],
  ["1: a hook's ask beats an allow rule and the mode", { hook: "ask", allow: rule, ...bypass }, true, true],
  ["2: a deny rule beats a hook's allow", { hook: "allow", deny: rule }, false, false],
  ["2: a deny rule beats a hook's ask", { hook: "ask", deny: rule }, false, false],
  ["2: a deny rule beats an ask rule and the mode", { deny: rule, ask: rule, ...bypass }, false, false],
  ["3: an ask rule beats the mode and an allow rule", { ask: rule, allow: rule, ...bypass }, true, true],
  ["4: the mode decides before canUseTool", bypass, false, true],
  ["5: an allow rule decides before canUseTool", { allow: rule }, false, true],
  ["6: canUseTool decides what is left", {}, true, true],
])("step %s", async (_, { hook, allow, ask, deny, ...mode }, asks, runs) => {
  let asked = false;
  const answer = { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: hook } };
  const ran = await attempt({
    ...mode,
    settings: { permissions: { allow, ask, deny } },
    hooks: { PreToolUse: [{ hooks: [async () => (hook ? answer : {})] }] },
    async canUseTool(_name, updatedInput) {
      asked = true;
      return { behavior: "allow", updatedInput };
    },
  });
  expect({ asked, ran }).toEqual({ asked: asks, ran: runs });
});

const pass = async () => ({ input: { command: "touch ran" } });
const refuse = async () => ({ deny: "No." });
const fail = () => Promise.reject(new Error("Broken."));

test.each([
  ["passes", pass, pass, true],
  ["denies", refuse, pass, false],
  ["throws", fail, pass, false],
  ["is refused its approval", pass, refuse, false],
])("in bypassPermissions, when the gate %s, that holds", async (_, judge, admit, runs) => {
  const callbacks = gateCallbacks({ tools: [], permissions: { deny: [] } }, { judge, admit, ran: pass });
  expect(await attempt({ ...bypass, settings: { permissions: { allow: rule } }, ...callbacks })).toBe(runs);
});

test.each([
  ["an ask rule", { ask: rule }, true],
  ["no rule", {}, false],
])("the gate can tell that the CLI has %s of its own", async (_, permissions, asks) => {
  let opinion;
  const admit = (_id, given) => {
    opinion = given;
    return pass();
  };
  await attempt({ settings: { permissions }, ...gateCallbacks({ tools: [] }, { judge: pass, admit, ran: pass }) });
  expect(opinion.asks).toBe(asks);
});
