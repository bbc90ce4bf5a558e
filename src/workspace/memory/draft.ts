import { newId } from "../../db/ids.ts";
import { Refusal } from "../../db/refusal.ts";
import { collide } from "../relative-path.ts";
import { costOf } from "../scan.ts";
import type { Author, Memory, Version } from "./memories.ts";
import { checkContent, checkPath, MAX_MEMORIES, sha256, storeConflict } from "./rules.ts";

export interface Quota {
  megabytes: number;
  usedBytes: number;
}

export type NewVersion = Omit<Version, "position" | `redacted_${string}`>;

export interface DraftStart {
  store: { id: string; tenant_id: string };
  memories: readonly Memory[];
  quota: Quota;
  author: Author;
  now: Date;
}

/** Changes to one store, each checked against the ones before it. One that is refused leaves the draft as it was. */
export class Draft {
  readonly added: NewVersion[] = [];
  /** The ids of the versions that are no longer current. */
  readonly replaced = new Set<string>();
  readonly #start: DraftStart;
  readonly #byPath: Map<string, Memory>;
  #usedBytes: number;

  constructor(start: DraftStart) {
    this.#start = start;
    this.#byPath = new Map(start.memories.map((memory) => [memory.path, memory]));
    this.#usedBytes = start.quota.usedBytes;
  }

  memories(): Memory[] {
    return [...this.#byPath.values()];
  }

  at(path: string): Memory | undefined {
    return this.#byPath.get(path);
  }

  /** Creates a memory, or changes or moves `old`. */
  write(path: string, content: string, old?: Memory): Memory {
    checkPath(path);
    checkContent(content);
    const stored = { path, sha256: sha256(content), size: Buffer.byteLength(content) };
    if (old?.path === path && old.sha256 === stored.sha256) return old;
    if (!old && this.#byPath.size >= MAX_MEMORIES)
      throw storeConflict(`The store has its limit of ${MAX_MEMORIES} memories. Delete or merge some.`);
    const { megabytes } = this.#start.quota;
    if (this.#usedBytes + costOf(stored) > megabytes * 2 ** 20) {
      throw storeConflict(
        `The tenant's memory stores are at their limit of ${megabytes} MB, earlier versions included. An admin can delete a store or redact versions, and the operator can raise memory_mb.`,
      );
    }
    // Last, as it goes through every memory.
    if (old?.path !== path) this.#checkFree(path, old);
    this.#usedBytes += costOf(stored);
    const memory = this.#add(old, { ...stored, content, operation: old ? "modified" : "created" }) as Memory;
    this.#byPath.set(path, memory);
    return memory;
  }

  remove(old: Memory): void {
    this.replaced.add(
      this.#add(old, { path: old.path, content: null, sha256: null, size: null, operation: "deleted" }).id,
    );
  }

  #checkFree(path: string, own: Memory | undefined): void {
    const other = this.memories().find((memory) => memory !== own && collide(memory.path, path));
    if (!other) return;
    const clash = other.path === path ? "is taken" : `overlaps ${other.path}, and a memory cannot also be a folder`;
    throw new Refusal("conflict", `The path ${clash}. Update, rename or delete the memory ${other.memory_id}.`, {
      type: "memory_path_conflict_error",
      conflicting_memory_id: other.memory_id,
      conflicting_path: other.path,
    });
  }

  #add(
    old: Memory | undefined,
    change: Pick<Version, "operation" | "path" | "content" | "sha256" | "size">,
  ): NewVersion {
    const { store, author, now } = this.#start;
    if (old) {
      this.#byPath.delete(old.path);
      this.replaced.add(old.id);
    }
    const version = {
      ...author,
      ...change,
      id: newId("memver"),
      tenant_id: store.tenant_id,
      store_id: store.id,
      memory_id: old?.memory_id ?? newId("mem"),
      memory_created_at: old?.memory_created_at ?? now,
      personal: author.personal && (!old || (old.personal && old.user_id === author.user_id)),
      created_at: now,
      replaced_at: null,
    };
    this.added.push(version);
    return version;
  }
}
