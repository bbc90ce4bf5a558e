import { expect, test } from "vitest";
import { seccompFilter } from "./seccomp.ts";

/** Runs the filter as the kernel would, so that the one for another processor is checked too. */
function allows(filter: Buffer, arch: number, call: number): boolean {
  for (let at = 0, loaded = 0; ; at += 8) {
    const [code, value] = [filter[at], filter.readUInt32LE(at + 4)];
    if (code === 0x06) return value === 0x7fff0000;
    if (code === 0x20) loaded = value === 4 ? arch : call;
    else at += 8 * filter[at + ((code === 0x15 ? loaded === value : loaded >= value) ? 2 : 3)];
  }
}

test.each([
  ["x64", 0xc000003e, [101, 248, 249, 250, 298, 310, 311, 321, 323, 425, 438]],
  ["arm64", 0xc00000b7, [117, 217, 218, 219, 241, 270, 271, 280, 282, 425, 438]],
])("on %s it denies just the listed calls, and every call of a 32-bit interface", (name, arch, denied) => {
  const filter = seccompFilter(name);
  const calls = Array.from({ length: 500 }, (_, call) => call);
  expect(calls.filter((call) => !allows(filter, arch, call))).toEqual(denied);
  expect(calls.filter((call) => allows(filter, 0x40000003, call) || allows(filter, arch, 0x40000000 + call))).toEqual(
    [],
  );
});
