// What the model was sent, as the console and the command line show it.

export interface RecordedRequest {
  step: number;
  event_id: string;
  thread_id: string | null;
  kind: string;
  model: string;
  bytes: number;
  kept: boolean;
  previous_step: number | null;
  error: string | null;
  created_at: string;
}

export interface WholeRequest extends RecordedRequest {
  changes: { system: boolean; tools: boolean; first_new_message: number };
  body: string;
}

/** A block of a message or of the prompt, or a tool. */
export interface Piece {
  /** Unset for plain text. */
  label?: string;
  text: string;
}

export interface ReadableRequest {
  prompt: Piece[];
  tools: Piece[];
  messages: { role: string; pieces: Piece[] }[];
}

type Fields = Record<string, unknown>;

/** A shell can write a request of any shape, which is recorded though the provider refuses it. */
const listOf = (value: unknown): Fields[] =>
  [value ?? []]
    .flat()
    .map((item) => (typeof item === "object" && item ? item : { type: "text", text: item }) as Fields);
const textOf = (value: unknown): string => (typeof value === "string" ? value : (JSON.stringify(value, null, 2) ?? ""));

export function readable(body: string): ReadableRequest {
  const { system, tools, messages } = JSON.parse(body) as Fields;
  return {
    prompt: listOf(system).flatMap(piecesOf),
    tools: listOf(tools).map(({ name, description, input_schema, cache_control: _, ...others }) => ({
      label: textOf(name),
      text: [description, input_schema ?? others].flatMap((part) => textOf(part) || []).join("\n\n"),
    })),
    messages: listOf(messages).map(({ role, content, ...others }) => ({
      role: textOf(role),
      pieces: [
        ...labelled(listOf(content).flatMap(piecesOf)),
        ...(Object.keys(others).length > 0 ? [{ label: "Settings", text: JSON.stringify(others) }] : []),
      ],
    })),
  };
}

/** Plain text that follows a label would seem to belong to it. */
const labelled = (pieces: Piece[]): Piece[] =>
  pieces.some(({ label }) => label) ? pieces.map((piece) => ({ label: "Text", ...piece })) : pieces;

function piecesOf({ type, cache_control: _, ...block }: Fields): Piece[] {
  switch (type) {
    case "text":
      return [{ text: textOf(block.text) }];
    case "thinking":
      return [{ label: block.thinking ? "Thinking" : "Thinking, with no text", text: textOf(block.thinking) }];
    case "tool_use":
      return [{ label: `Call ${textOf(block.name)} (${textOf(block.id)})`, text: textOf(block.input) }];
    case "tool_result": {
      const label = `${block.is_error ? "Error" : "Result"} of ${textOf(block.tool_use_id)}`;
      const pieces = listOf(block.content).flatMap(piecesOf);
      if (pieces.length === 0) return [{ label, text: "" }];
      return pieces.map((piece) => ({ ...piece, label: piece.label ? `${label}: ${piece.label}` : label }));
    }
  }
  const [source] = listOf(block.source);
  if (source?.type !== "base64") return [{ label: textOf(type), text: textOf(block) }];
  const bytes = Math.floor((textOf(source.data).replaceAll("=", "").length * 3) / 4);
  return [{ label: `File, ${textOf(source.media_type)}, ${bytes} bytes`, text: "" }];
}
