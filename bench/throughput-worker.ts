// The command line, with a stand-in for each agent's process. All else in the worker is real.
import { LiveProcess } from "../src/worker/process/live-process.ts";
import { FakeProcess } from "../test/support/fake-process.ts";

LiveProcess.start = async (context, lease, start) => new FakeProcess(context, lease, start, {});
await import("../src/cli/main.ts");
