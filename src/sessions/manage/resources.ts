import type { Tx } from "../../db/database.ts";
import { newId } from "../../db/ids.ts";
import { json } from "../../db/json.ts";
import { Refusal } from "../../db/refusal.ts";
import type { FileResource, Resource, WantedFile } from "../../db/tables/resources.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { bytesOfCopy, fileEntry, keepFile } from "../../workspace/files.ts";
import { toBytes } from "../../workspace/pinned.ts";
import { claimStorage } from "../../workspace/quota.ts";
import { collide, relativePath } from "../../workspace/relative-path.ts";
import { totalSize } from "../../workspace/total-size.ts";
import { openTree, readTree, sessionTree, writeEntries } from "../../workspace/trees.ts";
import type { Session } from "../session.ts";
import { refuseIfClosed } from "./refuse-if-running.ts";

export const UPLOADS = "/mnt/session/uploads/";
export const MAX_RESOURCES = 500;
const MAX_BYTES = 2 * 2 ** 30;

export const filesOf = (resources: readonly Resource[]): FileResource[] =>
  resources.filter((resource) => resource.type !== "memory_store");

/** Mounts a copy of each file in a locked session, from its next turn on. Gives all of its resources. */
export async function addResources(
  tx: Tx,
  session: Session,
  viewer: Principal,
  wanted: readonly WantedFile[],
): Promise<Resource[]> {
  if (wanted.length === 0) return session.resources;
  refuseIfClosed(session);
  const tree = await openTree(tx, sessionTree(session, "uploads"));
  const entries = await readTree(tx, tree);
  const resources = [...session.resources];
  let added = 0;
  for (const { file_id, mount_path } of wanted) {
    const path = relativePath(
      mount_path?.startsWith(UPLOADS) ? mount_path.slice(UPLOADS.length) : (mount_path ?? file_id),
    );
    const taken = filesOf(resources).find((other) => collide(other.path, path));
    if (taken) throw new Refusal("conflict", `${UPLOADS}${taken.path} is already mounted. Choose another mount_path.`);
    const { file, entry } = await keepFile(tx, viewer, file_id);
    entries.set(toBytes(path), fileEntry(entry));
    added += bytesOfCopy(file);
    resources.push({ id: newId("sesrsc"), file_id, path, created_at: new Date().toISOString() });
  }
  if (resources.length > MAX_RESOURCES || totalSize(entries.values()) > MAX_BYTES) {
    throw new Refusal(
      "too_large",
      `A session takes ${MAX_RESOURCES} resources, of ${MAX_BYTES / 2 ** 30} GiB in all. Remove some.`,
    );
  }
  await claimStorage(tx, tree, added);
  await writeEntries(tx, tree, entries);
  return save(tx, session, resources);
}

export function findResource({ resources }: Session, id: string): FileResource {
  const resource = filesOf(resources).find((other) => other.id === id);
  if (!resource)
    throw new Refusal("not_found", `This session has no resource ${JSON.stringify(id)}. List them to see their ids.`);
  return resource;
}

export async function removeResource(tx: Tx, session: Session, id: string): Promise<void> {
  const resource = findResource(session, id);
  const tree = await openTree(tx, sessionTree(session, "uploads"));
  await writeEntries(tx, tree, new Map([[toBytes(resource.path), undefined]]));
  await save(
    tx,
    session,
    session.resources.filter((other) => other !== resource),
  );
}

async function save(tx: Tx, { id }: Session, resources: Resource[]): Promise<Resource[]> {
  await tx
    .updateTable("sessions")
    .set({ resources: json(resources) })
    .where("id", "=", id)
    .execute();
  return resources;
}
