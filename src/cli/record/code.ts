// Every text from a session enters the test through `literal` or `comment`, so none can become code.
import { safe } from "../terminal.ts";

const WIDTH = 110;

/** JavaScript for a JSON value. It takes several lines if it would not fit on one after `used` columns. */
export function literal(value: unknown, used = 0, indent = ""): string {
  if (typeof value !== "object" || value === null) return safe(JSON.stringify(value));
  const inner = `${indent}  `;
  const parts = Array.isArray(value)
    ? value.map((item) => literal(item, 0, inner))
    : Object.entries(value)
        .filter(([, item]) => item !== undefined)
        .map(([key, item]) => `${keyOf(key)}: ${literal(item, key.length + 2, inner)}`);
  const [open, close, gap] = Array.isArray(value) ? ["[", "]", ""] : ["{", "}", parts.length > 0 ? " " : ""];
  const line = `${open}${gap}${parts.join(", ")}${gap}${close}`;
  return indent.length + used + line.length <= WIDTH && !line.includes("\n")
    ? line
    : `${open}\n${parts.map((part) => `${inner}${part},\n`).join("")}${indent}${close}`;
}

/** Unless it is computed, the key `__proto__` sets the object's prototype. */
function keyOf(key: string): string {
  if (key === "__proto__") return '["__proto__"]';
  return /^[a-z_]\w*$/i.test(key) ? key : literal(key);
}

export function comment(text: string, hanging = ""): string {
  const line = safe(text.toWellFormed()).replace(/\s+/g, " ");
  const lines = line.match(/\S.{0,114}(?= |$)|\S+/g) ?? [];
  return lines.map((part, at) => `// ${at > 0 ? hanging : ""}${part}`).join("\n");
}
