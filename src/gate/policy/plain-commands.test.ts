import { expect, test } from "vitest";
import { plainCommands } from "./plain-commands.ts";

test.each([
  ["  ls -la  ", ["ls -la"]],
  ["a && b || c; d | e", ["a", "b", "c", "d", "e"]],
  [`echo 'a; $(b)' "c | d"`, [`echo 'a; $(b)' "c | d"`]],
  ["cat 发票.txt --to=a@b.example", ["cat 发票.txt --to=a@b.example"]],
])("%j is the commands %j", (line, commands) => {
  expect(plainCommands(line)).toEqual(commands);
});

test.each([
  ...["echo $HOME", 'echo "$HOME"', "echo `id`", 'echo "`id`"', "ls *", "ls ~", "echo {a,b}", 'echo "!!"', "a\\;b"],
  ...["a > b", "a < b", "a &", "a |& b", "(a)", "a\nb", "a # b", "X=1 a", "a; X=1", "echo 'open", "; a", " "],
])("%j does not say what will run", (line) => {
  expect(plainCommands(line)).toBeUndefined();
});
