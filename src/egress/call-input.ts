// A call's input, read from the JSON that the model wrote. JavaScript rounds a long number without a word.
import { compareNumber, isInteger, isSafeNumber, parse } from "lossless-json";
import type { Step, StepBlock } from "../db/tables/calls.ts";

/** Sets the input of one of a step's calls. A number that would change is noted on the step, and kept as text. */
export function readInput(step: Step, call: StepBlock, json: string): void {
  const numbers: string[] = [];
  const parseNumber = (digits: string): number | string => {
    if (survives(digits)) return Number(digits);
    numbers.push(digits);
    return digits;
  };
  try {
    call.input = JSON.parse(json);
  } catch {
    // A response that hits its token limit can end inside a call's input.
    call.input = {};
    return;
  }
  const exact = parse(json, null, { parseNumber, onDuplicateKey: ({ newValue }) => newValue });
  if (numbers.length === 0) return;
  call.input = exact;
  step.inexact = { ...step.inexact, [String(call.id)]: { json, numbers } };
}

/** 6.022e23 is past the safe whole numbers too, but loses no digit that was written. */
function survives(digits: string): boolean {
  const value = Number(digits);
  return (
    isSafeNumber(digits) || (!isInteger(digits) && Number.isFinite(value) && compareNumber(digits, String(value)) === 0)
  );
}
