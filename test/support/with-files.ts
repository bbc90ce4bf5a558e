import { toFile } from "@anthropic-ai/sdk";
import { toTurn } from "../../src/testing/turn.ts";
import { openSession } from "./session.ts";

export async function pdf(client, name: string, bytes = 100) {
  const content = Buffer.concat([Buffer.from("%PDF-1.4\n"), Buffer.alloc(bytes, name)]);
  const { id } = await client.beta.files.upload({ file: await toFile(content, name, { type: "application/pdf" }) });
  return { type: "document", source: { type: "file", file_id: id } };
}

/** Gives a function that sends files in a message, and gives that turn. */
export async function open(client, agent = "agent") {
  const session = await openSession(client, agent);
  let turns = 0;
  return async (...files) => {
    const before = (await session.events()).length;
    await session.post({ type: "user.message", content: [...files, { type: "text", text: `Message ${turns}` }] });
    await session.nth("session.status_idle", ++turns);
    return toTurn((await session.events()).slice(before));
  };
}
