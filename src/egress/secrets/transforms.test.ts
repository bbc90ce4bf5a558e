import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import fc from "fast-check";
import { expect, test } from "vitest";
import { inject, MAX_WHOLE_BYTES } from "./inject.ts";
import { Scrubber } from "./scrubber.ts";

const placeholder = "tenantry_secret_0123456789abcdef0123456789abcdef";
const secret = (value, more = {}) => ({ name: "KEY", placeholder, value, header: true, body: true, ...more });
const seeded = { seed: 17, numRuns: 300 };
const values = fc
  .oneof(
    fc.string({ minLength: 12, maxLength: 80 }),
    fc.stringMatching(/^[\w+/=-]{16,200}$/),
    fc.string({ unit: fc.constantFrom(...'aZ9é鍵🔑\n\\"%&n41 '), minLength: 12, maxLength: 40 }),
  )
  .map((value) => value.trim())
  .filter((value) => new Set(value).size > 5);
const cuts = fc.array(fc.integer({ min: 1, max: 90 }), { minLength: 1, maxLength: 6 });

function inChunks(whole: string | Buffer, sizes: number[]) {
  const [bytes, chunks] = [Buffer.from(whole), []];
  for (let at = 0; at < bytes.length; at += chunks.at(-1).length)
    chunks.push(bytes.subarray(at, at + sizes[chunks.length % sizes.length]));
  return Readable.from(chunks);
}

function scrubbed(value: string, whole: string | Buffer, sizes = [7]) {
  const scrubber = new Scrubber();
  scrubber.add(secret(value));
  return text(scrubber.stream(inChunks(whole, sizes)));
}

const eachByte = (all, write) =>
  [...Buffer.from(all)].map((byte) => write(byte.toString(16).padStart(2, "0"))).join("");
const asciiJson = (all) => all.replace(/[^a-z]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
const json = (all) => JSON.stringify(all).slice(1, -1).replaceAll("/", "\\/");
const html = (all) => all.replace(/[&<>"]/g, (it) => `&${{ "&": "amp", "<": "lt", ">": "gt", '"': "quot" }[it]};`);
const ESCAPED = {
  plain: (all) => all,
  upper: (all) => all.toUpperCase(),
  percent: encodeURIComponent,
  everyByte: (all) => eachByte(all, (hex) => `%${hex}`),
  form: (all) => new URLSearchParams({ a: all }).toString().slice(2),
  twice: (all) => encodeURIComponent(encodeURIComponent(all)),
  json,
  asciiJson,
  jsonInJson: (all) => json(json(all)),
  html,
  htmlInJson: (all) => json(html(all)),
  numeric: (all) =>
    [...all].map((it, at) => `&#${at % 2 ? it.codePointAt(0) : `x${it.codePointAt(0).toString(16)}`};`).join(""),
  hex: (all) => eachByte(all, (hex) => hex.toUpperCase()),
};

test("an echo becomes the placeholder and the rest stays, however it is escaped and wherever chunks end", async () => {
  const around = fc.string({ unit: fc.constantFrom(..."<>{}[]\n ;:") });
  const property = fc.asyncProperty(values, around, around, cuts, async (value, before, after, sizes) => {
    for (const [name, write] of Object.entries(ESCAPED))
      expect(await scrubbed(value, `${before}|${write(value)}|${after}`, sizes), name).toBe(
        `${before}|${placeholder}|${after}`,
      );
  });
  await fc.assert(property, { ...seeded, numRuns: 60 });
});

test("no character of base64 that depends on a secret is left, at any offset, wrapped or escaped", async () => {
  const wrapped = (all) => all.replace(/.{60}/g, "$&\r\n");
  const dressings = fc.constantFrom(String, wrapped, encodeURIComponent, (all) => json(wrapped(all)));
  const kinds = fc.constantFrom("base64", "base64url");
  const property = fc.asyncProperty(
    values,
    fc.nat(70),
    kinds,
    dressings,
    cuts,
    async (value, at, kind, dress, sizes) => {
      const encode = (inner) => Buffer.from(`${"a".repeat(at)}${inner}zzzzzz`).toString(kind);
      const [start, end] = [Math.floor((at * 4) / 3), Math.ceil(((at + Buffer.byteLength(value)) * 4) / 3)];
      const left = decodeURIComponent(await scrubbed(value, dress(encode(value)), sizes));
      expect(JSON.parse(`"${left.replace(/\r\n|\\r\\n/g, "")}"`)).toBe(
        encode(value).slice(0, start) + placeholder + encode(value).slice(end),
      );
    },
  );
  await fc.assert(property, seeded);
});

test("a login that the proxy wrote in base64 is found in an echo that is base64 or hex itself", async () => {
  const kinds = fc.constantFrom("base64", "base64url", "hex");
  const property = fc.asyncProperty(values, fc.nat(5), fc.nat(2), kinds, async (value, user, at, kind) => {
    const header = `Basic ${Buffer.from(`${"u".repeat(user)}:${value}`).toString("base64")}`;
    const left = await scrubbed(value, Buffer.from(" ".repeat(at) + header).toString(kind));
    const [before, after] = left.split(placeholder).map((part) => Buffer.from(part, kind).length);
    expect(before).toBeLessThanOrEqual(at + "Basic ".length + ((user + 1) * 4) / 3);
    expect(after).toBeLessThanOrEqual(3);
  });
  await fc.assert(property, { ...seeded, numRuns: 60 });
});

test("a value whose start a host has taken for the end of an escape is found by the rest", async () => {
  const value = "4142c0de-made-up-4471";
  const scrubber = new Scrubber();
  scrubber.add(secret(value));
  for (const echo of [decodeURIComponent(`%${value}`), JSON.parse(`"\\u${value}"`), decodeURIComponent(`%4${value}`)])
    expect(await scrubber.text(`said ${Buffer.from(echo).toString("latin1")}`)).toMatch(
      new RegExp(`^said .?${placeholder}$`),
    );
});

test("a long stream with no break in it is scrubbed at every position, and other bytes pass unchanged", async () => {
  const value = 'nk/9"Qz-made-up-4471';
  const property = fc.asyncProperty(
    fc.integer({ min: 4000, max: 4200 }),
    fc.constantFrom("x", "\\"),
    async (at, fill) => {
      const [before, after] = [json(fill.repeat(at)).slice(-at - (at % 2)), "y".repeat(9000)];
      expect(await scrubbed(value, before + json(value) + after, [8193])).toBe(before + placeholder + after);
    },
  );
  await fc.assert(property, seeded);
  expect(await scrubbed(value, Buffer.from(`a ${value}`, "utf16le"))).toBe(`a\0 \0${placeholder}\0`);
});

test("what a stream holds back does not tell a right guess from a wrong one, and a whole event is never held", async () => {
  const passed = async (chunk) => {
    const scrubber = new Scrubber();
    scrubber.add(secret("made-up-4471"));
    const open = new Readable({ read() {} });
    open.push(chunk);
    return String((await scrubber.stream(open).next()).value);
  };
  expect([await passed("guess: made-u"), await passed("guess: wrong!")]).toEqual(["guess: ", "guess: "]);
  expect(await passed("data: made-u\n\n")).toBe("data: made-u\n\n");
});

async function sent(secrets, headers, body = "", sizes = [2 ** 16]) {
  const used = new Set();
  const request = await inject(
    { headers, body: inChunks(body, sizes) },
    secrets,
    async ({ name }) => void used.add(name),
  );
  return { headers: request.headers, body: await text(request.body), used: [...used] };
}

test("a body gets the value as its type spells it, wherever chunks end, with its true length", async () => {
  const kinds = fc.constantFrom(
    ["application/json", `{"key":"${placeholder}"}`, (body) => JSON.parse(body).key],
    ["application/x-www-form-urlencoded", `a=1&key=${placeholder}`, (body) => new URLSearchParams(body).get("key")],
    ["application/x-www-form-urlencoded", `{"key":"${placeholder}"}`, (body) => JSON.parse(body).key],
    ["text/plain", `tenantry_${placeholder}tenantry_`, (body) => body.slice(9, -9)],
  );
  const property = fc.asyncProperty(
    values,
    kinds,
    cuts,
    fc.boolean(),
    async (value, [type, body, read], sizes, known) => {
      const headers = { "content-type": type, ...(known && { "content-length": String(body.length) }) };
      const request = await sent([secret(value)], headers, body, sizes);
      expect([read(request.body), request.used]).toEqual([value, ["KEY"]]);
      expect(request.headers["content-length"]).toBe(known ? String(Buffer.byteLength(request.body)) : undefined);
    },
  );
  await fc.assert(property, seeded);
});

test("a long text is sent in chunks with the value, and a long file as it is", async () => {
  const body = "x".repeat(MAX_WHOLE_BYTES) + placeholder;
  const as = (type) => sent([secret("made-up")], { "content-type": type, "content-length": `${body.length}` }, body);
  const [long, file] = [await as("application/json"), await as("image/png")];
  expect([long.headers, long.body.slice(-8)]).toEqual([
    { "content-type": "application/json", "transfer-encoding": "chunked" },
    "xmade-up",
  ]);
  expect([file.headers["content-length"], file.body === body]).toEqual([`${body.length}`, true]);
});

test("headers get the value, also inside Basic, and a location that is off keeps the placeholder", async () => {
  const headers = {
    "x-key": `k ${placeholder}`,
    authorization: `basic ${btoa(`me:${placeholder}`)}`,
    host: placeholder,
  };
  expect(await sent([secret("$&made-up", { body: false })], headers, placeholder)).toEqual({
    headers: { "x-key": "k $&made-up", authorization: `basic ${btoa("me:$&made-up")}`, host: placeholder },
    body: placeholder,
    used: ["KEY"],
  });
  expect(await sent([secret("made-up", { header: false })], headers)).toEqual({ headers, body: "", used: [] });
});

test("a value that would break a header is refused by its name", async () => {
  await expect(sent([secret("a\r\nx-admin: 1")], { "x-key": placeholder })).rejects.toThrow(/^KEY has a line break/);
});
