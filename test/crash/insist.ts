import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../support/index.ts";

/** One user's clients, for each gateway in turn. `insist` repeats a request until one of them has answered it. */
export function clientsOf(key: string, urls: string[], givenUp = () => false) {
  let turn = 0;
  const client = () => connect(urls[turn++ % urls.length], key);
  async function insist(act) {
    for (; ; await sleep(50)) {
      try {
        return await act(client());
      } catch (error) {
        if (error.status < 500 || givenUp()) throw error;
      }
    }
  }
  return { client, insist };
}
