import { expect, test } from "vitest";
import { remedyFor } from "./sandbox.ts";

test.each([
  ["sh: 2: exec: bwrap: not found", false, "apt install bubblewrap"],
  ["bwrap: setting up uid map: Permission denied", true, "/etc/apparmor.d/bwrap"],
  ["bwrap: Unknown option --disable-userns", false, "0.8 or newer"],
])("the remedy for %j", (output, apparmor, remedy) => {
  expect(remedyFor(output, apparmor)).toContain(remedy);
});
