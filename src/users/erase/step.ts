import type { Audit } from "../../audit/audit.ts";
import type { Blobs } from "../../db/blobs/blobs.ts";
import type { Cipher } from "../../db/cipher.ts";
import type { Database, Tx } from "../../db/database.ts";
import type { ServerSecret } from "../../db/secret.ts";
import type { Erasure } from "../erasures.ts";
import type { Person } from "../person.ts";

export interface ErasureDeps {
  db: Database;
  blobs: Blobs;
  audit: Audit;
  cipher: Cipher;
  secret: ServerSecret;
}

/** One short transaction of an erasure, which has locked its row. */
export interface Batch extends ErasureDeps, Person {
  tx: Tx;
  erasure: Erasure;
  /** Takes the place of the user's id. */
  alias: string;
  /** Since the step began. */
  elapsedMs: number;
}

/** "more" and a number both ask for another batch. The number is kept for it as `erasure.reached`. */
export type Progress = "done" | "more" | number | "wait" | "start over";

/** Every step can be repeated, by any process. */
export interface Step {
  /** Stored: never rename one. */
  name: string;
  /** For whatever a transaction must not wait for. It comes before each batch. */
  prepare?(deps: ErasureDeps, erasure: Erasure): Promise<void>;
  run(batch: Batch): Promise<Progress>;
}
