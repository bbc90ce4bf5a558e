import { toFile } from "@anthropic-ai/sdk";
import { beforeAll, expect, test } from "vitest";
import { inProcess, obey, openRunner } from "../support/index.ts";

let server;
let ann;
let files;
beforeAll(async () => {
  server = await inProcess({ agents: { shell: { model: "claude-sonnet-5-6", builtins: { bash: "allow" } } } });
  server.model.script(obey);
  ann = await server.as({ user: "ann" });
  ({ files } = ann.client.beta);
});

const upload = async (name, content = "hello") => files.upload({ file: await toFile(Buffer.from(content), name) });
const download = async ({ id }) => Buffer.from(await (await files.download(id)).arrayBuffer());

test.each(["发票 (1).PDF", "résumé 😀.txt", '50% "off"; a=b.csv', "-rf", ".env", "it's $HOME.md"])(
  "a file named %j comes back, and can be mounted under that name",
  async (name) => {
    const file = await upload(name);
    expect(file.filename).toBe(name);
    expect(String(await download(file))).toBe("hello");
    const session = await openRunner(ann.client, "shell", {
      resources: [{ type: "file", file_id: file.id, mount_path: `/in/${name}` }],
    });
    expect(await session.sh("(cd /mnt/session/uploads/in; ls -A; find . -type f -exec cat {} +)")).toBe(
      `${name}\nhello`,
    );
  },
);

test("resources are read-only copies that can be added and removed between turns, and never leave their folder", async () => {
  const { resources } = ann.client.beta.sessions;
  const [file, session] = [await upload("a.txt"), await openRunner(ann.client, "shell")];
  await session.sh("true");
  const add = (mount_path?) => resources.add(session.id, { type: "file", file_id: file.id, mount_path });
  const { id, mount_path } = await add();
  for (const path of ["../../etc/passwd", "a\\..\\..\\b", "/", "a\nb"])
    await expect(add(path)).rejects.toMatchObject({ status: 400 });
  await expect(add(`${file.id}/below`)).rejects.toMatchObject({ status: 409 });
  await files.delete(file.id);
  expect(await session.sh(`cat ${mount_path}; rm -f ${mount_path}`)).toMatch(/hello.*Read-only/s);
  expect((await resources.list(session.id)).data).toEqual([await resources.retrieve(id, { session_id: session.id })]);
  await resources.delete(id, { session_id: session.id });
  expect(await session.sh("ls /mnt/session/uploads | wc -l")).toBe("0");
});

test("outputs are listed and downloadable as they change, links are not, and a fork has its own", async () => {
  const session = await openRunner(ann.client, "shell");
  const list = async (scope_id = session.id) => (await files.list({ scope_id })).data;
  await session.sh(
    "cd /mnt/session/outputs; mkdir sub; echo one > sub/报告.html; echo x > gone; ln -s /etc/passwd link",
  );
  await session.sh("cd /mnt/session/outputs; echo two > sub/报告.html; rm gone");
  const listed = await list();
  expect(listed).toMatchObject([
    { filename: "sub/报告.html", mime_type: "text/html", size_bytes: 4, scope: { id: session.id } },
  ]);
  const answer = await files.download(listed[0].id);
  expect([await answer.text(), answer.headers.get("content-disposition")]).toEqual([
    "two\n",
    expect.stringMatching(/^attachment/),
  ]);

  const fork = await ann.client.post(`/v1/sessions/${session.id}/fork`);
  await ann.client.beta.sessions.delete(session.id);
  expect(await list()).toEqual([]);
  expect(String(await download((await list(fork.id))[0]))).toBe("two\n");
});
