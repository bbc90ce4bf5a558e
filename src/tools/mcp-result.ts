import { isDeepStrictEqual, MIMEType } from "node:util";
import { ContentBlockSchema, type Result } from "@modelcontextprotocol/sdk/types.js";
import type { ToolResult } from "./tool.ts";

type Block = ToolResult["content"][number];

const IMAGES = /^image\/(jpeg|png|gif|webp)$/;
const TEXTS = /^text\/|[/+](x-)?(json|jsonl|ndjson|xml|yaml|toml|csv|sql|javascript|graphql|sh|www-form-urlencoded)$/;

/** What the model gets of a server's answer to a call. Whatever it cannot be shown is named in its place. */
export function resultOf({ content, structuredContent, isError }: Result): ToolResult {
  const blocks = [content ?? []].flat().map(blockOf);
  const adds =
    structuredContent !== undefined &&
    structuredContent !== null &&
    !blocks.some((block) => block.type === "text" && holds(block.text, structuredContent));
  return { isError: Boolean(isError), content: adds ? [...blocks, text(JSON.stringify(structuredContent))] : blocks };
}

function blockOf(given: unknown, index: number): Block {
  const { data: block } = ContentBlockSchema.safeParse(given);
  if (!block) return text(`[Part ${index + 1} of the tool's result is not valid MCP content, and cannot be shown.]`);
  if (block.type === "text") return text(block.text);
  if (block.type === "resource_link") return text(`${block.name}: ${block.uri}`);
  if (block.type !== "resource") return bytesOf(`${block.type} data`, block.data, block.mimeType);
  const { resource } = block;
  return "text" in resource ? text(resource.text) : bytesOf(resource.uri, resource.blob, resource.mimeType);
}

function bytesOf(name: string, base64: string, declared = ""): Block {
  const unshown = (why: string): Block => text(`[The tool gave ${name} (${declared || "of no type"}), which ${why}.]`);
  const type = mimeTypeOf(declared);
  const bytes = Buffer.from(base64, "base64");
  if (bytes.length === 0) return unshown("is empty");
  if (type && IMAGES.test(type.essence))
    return { type: "image", data: bytes.toString("base64"), mimeType: type.essence };
  if (!type || !(TEXTS.test(type.essence) || type.params.has("charset"))) return unshown("cannot be shown");
  const charset = type.params.get("charset") ?? "utf-8";
  try {
    const decoder = new TextDecoder(charset, { fatal: true });
    // Unless it streams, Node 20 reads windows-1252 as Latin-1 and loses "€". With one byte a character, none is held back.
    return text(decoder.decode(bytes, { stream: decoder.encoding === "windows-1252" }));
  } catch {
    return unshown(`cannot be read as ${charset}`);
  }
}

function mimeTypeOf(declared: string): MIMEType | undefined {
  try {
    return new MIMEType(declared);
  } catch {
    return undefined;
  }
}

function holds(json: string, value: unknown): boolean {
  try {
    return isDeepStrictEqual(JSON.parse(json), value);
  } catch {
    return false;
  }
}

const text = (words: string): Block => ({ type: "text", text: words });
