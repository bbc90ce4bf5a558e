// Prints a replay's changes as they come, and its totals at the end.
import { Console } from "node:console";
import { once } from "node:events";
import type { CallRecord } from "../../gate/replay/records.ts";
import type { Judgement, Listener } from "../../gate/replay/replay.ts";
import { progressLine } from "../progress.ts";
import { type Format, print, printList, safe, shortTime, tell } from "../terminal.ts";

/** A table's columns are as wide as their cells, so its rows are held back until there are this many. */
const TABLE_ROWS = 500;

interface Change extends Pick<CallRecord, "at" | "call_id" | "session_id" | "user" | "server" | "tool" | "input"> {
  tenant: string;
  was: Judgement;
  now: Judgement;
}

type Total = Record<string, string | number> & { calls: number };

const inWords = ({ verdict, needs }: Judgement): string =>
  verdict === "ask" && needs ? `ask ${needs.replace(/people with |the role /g, "")}` : verdict;

/** A call that is now let through is put down to the rule that stopped it. */
const causeOf = ({ was, now }: Change): string => (now.verdict === "allow" ? was.rule : now.rule);

export class Report {
  readonly #json: boolean;
  readonly #line = progressLine();
  readonly #counts = { calls: 0, changed: 0, skipped: 0 };
  readonly #byRule = new Map<string, Total>();
  readonly #observed = new Map<string, Total>();
  readonly #failed = new Set<string>();
  #unprinted: Change[] = [];

  constructor({ json }: Format) {
    this.#json = json === true;
    // What the config's functions log must not end up in the JSON.
    if (json) globalThis.console = new Console(process.stderr);
  }

  listenerFor(tenant: string): Listener {
    return {
      met: (judgeable) => this.#counts[judgeable ? "calls" : "skipped"]++,
      observed: ({ rule, ...answer }) => count(this.#observed, { rule, verdict: "deny" in answer ? "deny" : "ask" }),
      changed: ({ at, call_id, session_id, user, server, tool, input }, was, now) => {
        const change = { tenant, at, call_id, session_id, user, server, tool, input, was, now };
        this.#counts.changed++;
        // A table would cut it short.
        if (now.failure && !this.#failed.has(now.rule))
          tell(`${now.rule} failed, which denies the call: ${now.failure}`);
        if (now.failure) this.#failed.add(now.rule);
        this.#unprinted.push(change);
        count(this.#byRule, { rule: causeOf(change), was: was.verdict, now: now.verdict });
      },
    };
  }

  async flush(atLeast: number = this.#json ? 1 : TABLE_ROWS): Promise<void> {
    if (this.#unprinted.length >= atLeast) {
      this.#line.clear();
      if (this.#json) this.#printJson();
      else this.#printTable();
      this.#unprinted = [];
      if (process.stdout.writableNeedDrain) await once(process.stdout, "drain");
    }
    this.#line.show(`Replayed ${this.#counts.calls} calls…`);
  }

  /** Gives the number of calls whose verdict would change. */
  async finish(): Promise<number> {
    await this.flush(1);
    this.#line.clear();
    const { calls, changed, skipped } = this.#counts;
    const [rules, observed] = [mostFirst(this.#byRule), mostFirst(this.#observed)];
    if (this.#json) {
      const rest = JSON.stringify({ ...this.#counts, rules, observed }).slice(1);
      process.stdout.write(safe(`${changed === 0 ? '{"changes":[' : "\n"}],${rest}\n`));
      return changed;
    }
    if (changed > 0) {
      printList(
        {},
        rules,
        { RULE: (row) => row.rule, WAS: (row) => row.was, NOW: (row) => row.now, CALLS: (row) => row.calls },
        "",
      );
      print("");
    }
    for (const { rule, verdict, calls: some } of observed)
      print(
        `${rule} only observes. Enforced, it would ${verdict === "ask" ? "ask about" : "deny"} ${some} of these calls.`,
      );
    const left =
      skipped > 0 ? ` ${skipped} more were skipped: too little is on record, as when their user was erased.` : "";
    print(`The verdict would change on ${changed} of ${calls} calls.${left}`);
    return changed;
  }

  #printJson(): void {
    const lines = this.#unprinted.map((change) => JSON.stringify(change)).join(",\n");
    const isFirst = this.#unprinted.length === this.#counts.changed;
    process.stdout.write(safe(`${isFirst ? '{"changes":[' : ","}\n${lines}`));
  }

  #printTable(): void {
    const columns: Record<string, (change: Change) => unknown> = {
      "AT (UTC)": ({ at }) => shortTime(at),
      TENANT: ({ tenant }) => tenant,
      USER: ({ user }) => user,
      TOOL: ({ tool }) => tool,
      INPUT: ({ input }) => input,
      WAS: ({ was }) => inWords(was),
      NOW: ({ now }) => inWords(now),
      RULE: causeOf,
      ...(this.#unprinted.some(({ now }) => now.reason) && { REASON: ({ now }) => now.reason }),
    };
    printList({}, this.#unprinted, columns, "");
    print("");
  }
}

function count(totals: Map<string, Total>, fields: Record<string, string>): void {
  const key = JSON.stringify(fields);
  totals.set(key, { ...fields, calls: (totals.get(key)?.calls ?? 0) + 1 });
}

const mostFirst = (totals: Map<string, Total>): Total[] => [...totals.values()].sort((a, b) => b.calls - a.calls);
