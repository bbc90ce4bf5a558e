import { asleep, openSession } from "./index.ts";

/** A session whose `wake` sends it events once it has no process, and gives the stop reason that follows. */
export async function openSleeper(server, client, agent: string, params = {}) {
  const session = await openSession(client, agent, params);
  let idles = 0;
  const wake = async (...events) => {
    await asleep(server.databaseUrl, session.id);
    await session.post(...events);
    return (await session.nth("session.status_idle", ++idles)).stop_reason;
  };
  return { ...session, wake };
}
