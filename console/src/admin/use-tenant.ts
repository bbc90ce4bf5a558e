import { useState } from "react";
import { get, post } from "../api/client.ts";
import { isConflict } from "../api/errors.ts";
import type { Tenant } from "../api/types.ts";
import { type Data, useGet } from "../api/use-data.ts";
import { providerName } from "./tenant-provider.tsx";
import { LABELS, textsOf } from "./tenant-settings.tsx";

/** `save` is refused if the tenant is no longer as it is shown. It is then shown as it is, so that saving again goes through. */
export function useTenant(path: string): { tenant: Data<Tenant>; save(settings: object): Promise<void> } {
  const loaded = useGet<Tenant>(path);
  const [latest, setLatest] = useState<Tenant>();
  const value = latest ?? loaded.value;
  const save = async (settings: object): Promise<void> => {
    try {
      setLatest(await post(path, { ...settings, version: value?.version }));
    } catch (error) {
      if (!isConflict(error) || !value) throw error;
      const current = await get<Tenant>(path);
      setLatest(current);
      throw new Error(
        `Nothing was saved, because somebody else has changed this tenant. ${changesBetween(value, current)} What you typed is kept. Check it, and save again.`,
      );
    }
  };
  return { tenant: { ...loaded, value }, save };
}

function changesBetween(before: Tenant, after: Tenant): string {
  const described = (tenant: Tenant): Map<string, string> =>
    new Map([
      ...Object.entries(textsOf(tenant)).flatMap(([name, text]): [string, string][] =>
        name === "vars" ? [] : [[LABELS[name as keyof typeof LABELS], text]],
      ),
      ...Object.entries(tenant.vars).map(([name, text]): [string, string] => [`The variable ${name}`, `"${text}"`]),
      ["Its own model key", tenant.has_model_key ? "set" : ""],
      ["Its provider", providerName(tenant.provider)],
    ]);
  const [old, now] = [described(before), described(after)];
  return [...new Set([...old.keys(), ...now.keys()])]
    .filter((name) => old.get(name) !== now.get(name))
    .map((name) => `${name} is now ${now.get(name) || "not set"}.`)
    .join(" ");
}
