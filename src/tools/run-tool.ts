import type { ToolCall } from "../config/define.ts";
import { CallCredentials, missingIn } from "./call-credentials.ts";
import { type Display, shower } from "./call-displays.ts";
import { limitResult } from "./limit-result.ts";
import { describeThrown, forTheLog } from "./thrown.ts";
import { type Bearer, errorResult, MAY_HAVE_ACTED, type Tool, type ToolResult, withoutTokens } from "./tool.ts";

/**
 * Checks the input and runs the tool. Never throws: every failure is an error result for the model.
 * An abort of `call.signal` reaches the tool, whose real outcome is still awaited until its time is up.
 * `threw` gets what the tool throws, even after that, with its stack and without the caller's tokens.
 */
export async function runTool(
  tool: Tool,
  input: unknown,
  call: Omit<ToolCall, "credential" | "show">,
  bearer: Bearer = async () => undefined,
  display: (display: Display) => void = () => {},
  threw: (error: Error) => void = () => {},
): Promise<ToolResult> {
  const credentials = new CallCredentials(bearer);
  const told = (result: ToolResult): ToolResult => limitResult(withoutTokens(result, credentials.given));
  let over = false;
  const show = shower(credentials.given, (shown) =>
    display(over ? { fault: "The call had ended. Await what it starts." } : shown),
  );
  const stop = new AbortController();
  const passOn = (): void => stop.abort(call.signal.reason);
  if (call.signal.aborted) passOn();
  call.signal.addEventListener("abort", passOn);

  let timer: NodeJS.Timeout | undefined;
  const timeUp = new Promise<ToolResult>((resolve) => {
    timer = setTimeout(() => {
      resolve(timedOut(tool));
      stop.abort(new DOMException(`The tool's time limit of ${tool.timeoutMs} ms is up.`, "TimeoutError"));
    }, tool.timeoutMs);
  });
  const attempted = attempt(tool, input, { ...call, signal: stop.signal, show }, credentials);
  attempted.catch((error: unknown) => {
    // To stop when told to, or at a credential that the user is then asked for, is no fault.
    const obeyed = stop.signal.aborted && error === stop.signal.reason;
    if (!obeyed && !missingIn(error)) threw(forTheLog(error, credentials.given));
  });
  try {
    return told(await Promise.race([timeUp, attempted]));
  } catch (error) {
    const caveat = call.signal.aborted ? `\nIt was interrupted.${mayHaveActed(tool)}` : "";
    const missing = missingIn(error);
    return {
      ...told(errorResult(`The tool ${tool.name} failed: ${describeThrown(error)}${caveat}`)),
      ...(missing && { missing }),
      ...(call.signal.aborted && { doubtful: true }),
    };
  } finally {
    over = true;
    clearTimeout(timer);
    call.signal.removeEventListener("abort", passOn);
  }
}

async function attempt(
  tool: Tool,
  input: unknown,
  { signal, show, ...caller }: Omit<ToolCall, "credential">,
  { credential, bearer }: CallCredentials,
): Promise<ToolResult> {
  // The tool gets copies, so that it cannot change the recorded input or who the next call runs for.
  const parsed = await tool.parse(structuredClone(input));
  if (!parsed.ok) return errorResult(`The tool ${tool.name} did not run, as its input is invalid. ${parsed.problem}`);
  if (signal.aborted) return errorResult(`The tool ${tool.name} did not run, as the call was interrupted.`);
  return tool.run(parsed.value, { ...structuredClone(caller), signal, credential, show }, bearer);
}

function timedOut(tool: Tool): ToolResult {
  const text = `The tool ${tool.name} did not finish within ${tool.timeoutMs / 1000} s.${mayHaveActed(tool)}`;
  return { ...errorResult(text), cutOff: true };
}

function mayHaveActed(tool: Tool): string {
  return tool.effect === "none" ? "" : ` ${MAY_HAVE_ACTED}`;
}
