import { beforeAll, expect, test } from "vitest";
import { brokenThenWhole, openDesk } from "../support/desk.ts";
import { builtEnvironment, cliPath, programGroup, until } from "../support/index.ts";

let desk;
beforeAll(async () => {
  desk = await openDesk();
});

test("a terminal shows notes, and chat marks a response that broke off", async () => {
  const start = (args: string) => {
    const command = `exec ${process.execPath} ${cliPath} ${args}`;
    return programGroup().start(["script", "--quiet", "--return", "--command", command, "/dev/null"], {
      env: { ...builtEnvironment(), TENANTRY_URL: desk.url, TENANTRY_KEY: desk.alice.key },
    });
  };
  desk.model.script(brokenThenWhole());
  const chat = start("chat");
  await chat.waitFor(/> /);
  chat.type("Hi\r");
  await chat.waitFor(/Half of it\r\n\(That answer broke off.*The whole answer\.\r\n {2}· Checking[^\n]*\n[^T]*> /s);
  desk.model.script(brokenThenWhole().slice(1));
  await start("run Hi").waitFor(/Checking the \\u001b\[2Jorder\..*The whole answer/s);
});

test("at a terminal, erasing a user asks first", async () => {
  const { client } = await desk.as({ tenant: "acme", user: "kept" });
  const command = `exec ${process.execPath} ${cliPath} users erase acme kept`;
  const erase = programGroup().start(["script", "--quiet", "--return", "--command", command, "/dev/null"], {
    env: { ...builtEnvironment(), TENANTRY_URL: desk.url, TENANTRY_KEY: desk.ada.key },
  });
  await erase.waitFor(/Go ahead\?/);
  erase.type("\r");
  expect(await erase.exited).toBe(1);
  expect(await client.get("/v1/me")).toMatchObject({ user: "kept" });
});

test("in a terminal, chat streams, Ctrl-C stops the turn, and a line typed ahead approves nothing", async () => {
  desk.model.script(async ({ prompt, results }) => {
    if (prompt.endsWith("story")) return { text: ["Once", ...Array(500).fill(" more")], chunkDelayMs: 100 };
    if (prompt.endsWith("yes")) return "Still here.";
    if (results.length > 0) return "Not paid.";
    await chat.waitFor(/yes/);
    return { calls: [{ tool: "tip", input: { order: "A-9", amount: 1 } }] };
  });
  const chat = programGroup().start(
    ["script", "--quiet", "--return", "--command", `exec ${process.execPath} ${cliPath} chat`, "/dev/null"],
    {
      env: { ...builtEnvironment(), TENANTRY_URL: desk.url, TENANTRY_KEY: desk.alice.key },
    },
  );
  await chat.waitFor(/> /);
  chat.type("Tell me a story\r");
  await chat.waitFor(/Once more/);
  chat.type("\x03");
  await chat.waitFor(/Once more.*> /s);
  chat.type("Pay\r");
  await until(() => desk.model.requests.at(-1).prompt.endsWith("Pay"));
  chat.type("yes\r");
  await chat.waitFor(/Allow\?/);
  chat.type("n\r");
  await chat.waitFor(/Reason/);
  chat.type("\r");
  await chat.waitFor(/Still here.*> /s);
  chat.type("\x04");
  expect(await chat.exited).toBe(0);
  expect(desk.ran).toEqual([]);
});
