import { createHmac } from "node:crypto";
import type { Storage } from "../../open-storage.ts";
import { findKeyOwner, keyFrom, mintKey } from "../../tenants/api-keys.ts";
import { createTenant } from "../../tenants/tenants.ts";

export const DEV_TENANT = "acme";

export interface DevUser {
  user: string;
  roles: string[];
  key: string;
}

/** Makes whichever are missing of a tenant, a user with no role, a user for each role and an admin. */
export async function keepUsers({ db, audit, operatorKey }: Storage, named: readonly string[]): Promise<DevUser[]> {
  const holders = [...new Set([...named, "admin"])].map((role) => ({ user: role, roles: [role] }));
  const tenant = DEV_TENANT;
  return db.transaction(async (tx) => {
    const record = (action: string, details = {}): Promise<void> =>
      audit(tx, { tenant, action, actor: "operator", details: { actor_type: "operator", ...details } });
    if (!(await tx.selectFrom("tenants").select("id").where("id", "=", tenant).executeTakeFirst())) {
      await createTenant(tx, tenant, {});
      await record("tenant.created");
    }
    const users: DevUser[] = [];
    for (const person of [{ user: "alice", roles: [] }, ...holders]) {
      // Only a key's hash is stored, so it is derived: that keeps a link the same from one start to the next.
      const bits = createHmac("sha256", operatorKey).update(JSON.stringify(person)).digest();
      if (!(await findKeyOwner(tx, keyFrom(bits)))) {
        const { key } = await mintKey(tx, { tenant, ...person, label: "tenantry dev" }, bits);
        await record("key.created", { key_id: key.id, ...person, ending: key.ending });
      }
      users.push({ ...person, key: keyFrom(bits) });
    }
    return users;
  });
}
