import type { Selectable } from "kysely";
import { tokenCipher } from "../cipher.ts";
import type { Queries } from "../database.ts";
import { Refusal } from "../refusal.ts";
import { markOf, type Secrets, secretCheck } from "../secret.ts";
import { SerialQueue } from "../serial-queue.ts";
import type { AuditTables } from "../tables/audit.ts";

type SealedHere = "kept_keys" | "previous_secret";

/** Each column has a key of its own. Otherwise a value whose text someone knows could be copied in, and pass for a secret. */
export const sealInstalled = (secret: string, column: SealedHere, text: string): string =>
  tokenCipher(secret, `installation ${column}`).seal("", text);

const openInstalled = (secret: string, column: SealedHere, sealed: string): string =>
  tokenCipher(secret, `installation ${column}`).open("", sealed);

export interface GivenSecrets {
  secret: string;
  /** The one that `secret` is replacing. */
  previous?: string | undefined;
}

export type Installation = Selectable<AuditTables["installation"]>;

export const readInstallation = (queries: Queries): Promise<Installation> =>
  queries.selectFrom("installation").selectAll().executeTakeFirstOrThrow();

export const outdatedSecret = (): Refusal =>
  new Refusal(
    "unavailable",
    "The server's secret has been rotated. Restart this process with the new TENANTRY_SECRET.",
  );

/** The secrets that a process was given, in the roles that the database gives them. */
export class InstalledSecrets implements Secrets {
  current = "";
  mark = "";
  held: string[] = [];
  kept: Secrets["kept"] = {};
  outdated = false;
  #onOutdated = (): void => {};
  readonly whenOutdated = new Promise<void>((resolve) => (this.#onOutdated = resolve));
  #accepted: string[] = [];
  readonly #queries: Queries;
  readonly #given: GivenSecrets;
  readonly #reads = new SerialQueue();

  private constructor(queries: Queries, given: GivenSecrets) {
    this.#queries = queries;
    this.#given = given;
  }

  /** Ties a new database to the secret, and refuses any but the one that it is tied to. */
  static async open(queries: Queries, given: GivenSecrets): Promise<InstalledSecrets> {
    const secret_check = secretCheck(given.secret);
    await queries
      .insertInto("installation")
      .values({ secret_check })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    const installation = await readInstallation(queries);
    if (installation.retired.includes(secret_check))
      throw new Error("TENANTRY_SECRET was retired by a rotation, and cannot be used again. Set it to the new secret.");
    const secrets = new InstalledSecrets(queries, given);
    secrets.#adopt(installation);
    if (!secrets.outdated) return secrets;
    throw new Error(
      "TENANTRY_SECRET is not the one that this database was written with. Set it to that secret: " +
        'if the server made it, it is in the file "secret" in the data folder. ' +
        "To rotate it, give that secret as TENANTRY_PREVIOUS_SECRET.",
    );
  }

  get accepted(): readonly string[] {
    if (this.outdated) throw outdatedSecret();
    return this.#accepted;
  }

  refresh(): Promise<void> {
    return this.#reads.run(async () => this.#adopt(await readInstallation(this.#queries)));
  }

  #adopt({ secret_check, retired, kept_keys, previous_secret }: Installation): void {
    const { secret, previous } = this.#given;
    // Never back: whoever can write to the database could otherwise have it encrypt with a secret that has leaked.
    const candidates = this.current === secret ? [secret] : [secret, previous];
    const current = candidates.find((each) => each && secretCheck(each) === secret_check);
    if (!current) {
      this.outdated = true;
      this.#onOutdated();
      return;
    }
    const leaving = previous_secret ? [openInstalled(current, "previous_secret", previous_secret)] : [];
    this.current = current;
    this.mark = retired.length > 0 ? markOf(current) : "";
    this.kept = kept_keys ? JSON.parse(openInstalled(current, "kept_keys", kept_keys)) : {};
    this.#accepted = [...new Set([secret, current, ...leaving])];
    this.held = [...new Set([...this.#accepted, ...this.held])];
  }
}
