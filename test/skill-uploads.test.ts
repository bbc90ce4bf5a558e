import { randomBytes } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { toFile } from "@anthropic-ai/sdk";
import OldClient from "old-client";
import { beforeAll, expect, test } from "vitest";
import yauzl from "yauzl";
import yazl from "yazl";
import { gatewayAlone } from "./support/gateway.ts";
import { addUser } from "./support/index.ts";

const HEADER = "---\nname: refunds\ndescription: How to refund\n---\nAsk first.\n";

let gateway;
let admin;
beforeAll(async () => {
  gateway = await gatewayAlone("embedded");
  admin = await addUser(gateway, { roles: ["admin"] });
});

function zipOf(files, options = {}) {
  const zip = new yazl.ZipFile();
  for (const [path, data] of Object.entries(files))
    if (path.endsWith("/")) zip.addEmptyDirectory(path);
    else zip.addBuffer(Buffer.from(data), path, options);
  zip.end();
  return buffer(zip.outputStream);
}

async function unzip(response) {
  const zip = await yauzl.fromBufferPromise(Buffer.from(await response.arrayBuffer()));
  const files = {};
  for await (const entry of zip.eachEntry())
    files[entry.fileName] = (await buffer(await zip.openReadStreamPromise(entry))).toString();
  return files;
}

const upload = async (zip, name = "refunds.zip") =>
  admin.client.beta.skills.create({ files: [await toFile(await zip, name)] });
const download = ({ id }, client = admin.client) => client.beta.skills.versions.download("latest", { skill_id: id });

/** Rewrites each entry of the zip's index. */
async function patched(zip, patch) {
  const bytes = await zip;
  for (let at = bytes.indexOf("PK\x01\x02"); at >= 0; at = bytes.indexOf("PK\x01\x02", at + 1))
    patch(bytes.subarray(at));
  return bytes;
}

test("a skill goes up as a zip, as macOS makes one, and comes back as the same files", async () => {
  const files = {
    "refunds/SKILL.md": HEADER,
    "refunds/规则/é.txt": "At most 500.",
    "refunds/empty": "",
    "refunds/large.txt": randomBytes(1_500_000).toString("hex"),
  };
  const litter = { "refunds/": "", "__MACOSX/refunds/._SKILL.md": "x", "refunds/.DS_Store": "x" };
  const unflagged = patched(zipOf({ ...litter, ...files }), (entry) => entry.writeUInt16LE(0, 8));
  const response = await download(await upload(unflagged, "Refunds.ZIP"));
  expect(response.headers.get("content-disposition")).toContain("refunds.zip");
  const again = await upload(Buffer.from(await response.clone().arrayBuffer()));
  expect(await unzip(response)).toEqual(files);
  expect(await unzip(await download(again))).toEqual(files);
});

test("only its own tenant's admins can download one", async () => {
  const skill = await upload(zipOf({ "SKILL.md": HEADER }));
  const [user, other] = [
    await addUser(gateway, { user: "bob" }),
    await addUser(gateway, { tenant: "globex", roles: ["admin"] }),
  ];
  await expect(download(skill, user.client)).rejects.toMatchObject({ status: 403 });
  await expect(download(skill, other.client)).rejects.toMatchObject({ status: 404 });
  expect(await unzip(await download(skill))).toEqual({ "refunds/SKILL.md": HEADER });
});

const withSkill = (more, options?) => zipOf({ "SKILL.md": HEADER, ...more }, options);
const many = Object.fromEntries(Array.from({ length: 500 }, (_, n) => [`${n}`, ""]));
const renamed = (name) =>
  patched(withSkill({ abcd: "" }), (entry) => entry.readUInt16LE(28) === 4 && entry.write(name, 46, "latin1"));

test.each([
  ["that unpacks to too much", () => withSkill({ zeros: Buffer.alloc(31 * 2 ** 20) }), 413, "30 MiB"],
  ["with too many files", () => withSkill(many, { compress: false }), 413, "500 files"],
  [
    "that understates its sizes",
    () => patched(withSkill({}), (entry) => entry.writeUInt32LE(5, 24)),
    400,
    "too many bytes",
  ],
  ["that is damaged", () => patched(withSkill({}), (entry) => entry.writeUInt32LE(5, 16)), 400, "SKILL.md is damaged"],
  ["with a password", () => patched(withSkill({}), (entry) => entry.writeUInt16LE(1, 8)), 400, "password"],
  ["with a link", () => withSkill({}, { mode: 0o120777 }), 400, "is a link"],
  ["with a path that climbs out", () => renamed("../x"), 400, 'has ".." in it'],
  ["with a name in another charset", () => renamed("caf\xe9"), 400, "not UTF-8"],
  ["with no SKILL.md", () => zipOf({ notes: "" }), 400, "SKILL.md is missing"],
  ["that is no zip", () => Buffer.from(HEADER), 400, "The zip cannot be read"],
])("a zip %s is refused", async (_, zip, status, words) => {
  await expect(upload(zip())).rejects.toMatchObject({ status, message: expect.stringContaining(words) });
});

test("an older client gives a title, and finds the version under its own names", async () => {
  const { skills, agents } = new OldClient({ baseURL: gateway.url, apiKey: admin.key }).beta;
  const files = [await toFile(await withSkill({}), "refunds.zip")];
  const skill = await skills.create({ display_title: "Refunds, 退款", files });
  expect(skill).toMatchObject({ display_title: "Refunds, 退款", display_name: "Refunds, 退款" });
  const first = await skills.versions.retrieve(skill.latest_version, { skill_id: skill.id });
  expect(first).toMatchObject({ version: skill.latest_version, directory: "refunds" });

  const { version } = await skills.versions.create(skill.id, { files });
  expect((await skills.retrieve(skill.id)).latest_version).toBe(version);
  const pinned = [{ type: "custom", skill_id: skill.id, version: first.version }];
  expect((await agents.create({ name: "a", model: "claude-sonnet-5-6", skills: pinned })).skills).toEqual(pinned);
});
