import { provideMemoryStores } from "./memory-stores.ts";
import { providePackages } from "./packages.ts";
import type { Occasion, Provided, Provision, Site } from "./provision.ts";
import { provideSecrets } from "./secrets.ts";

export async function provisionsFor(occasion: Occasion): Promise<Provision[]> {
  const all = await Promise.all([providePackages, provideMemoryStores, provideSecrets].map((each) => each(occasion)));
  return all.filter((provision) => provision !== undefined);
}

/** All that they give, as one. */
export async function giveAll(
  provisions: readonly Provision[],
  site: Site,
): Promise<Required<Omit<Provided, "intercept">> & Provided> {
  const given: Provided[] = [];
  // One at a time: when one fails, no other may still be adding to what must be undone.
  for (const provision of provisions) given.push(await provision.give(site));
  return {
    folders: given.flatMap(({ folders = [] }) => folders),
    files: given.flatMap(({ files = [] }) => files),
    notes: given.flatMap(({ notes = [] }) => notes),
    variables: Object.fromEntries(given.flatMap(({ variables = {} }) => Object.entries(variables))),
    programs: given.flatMap(({ programs = [] }) => programs),
    hosts: given.flatMap(({ hosts = [] }) => hosts),
    intercept: given.find(({ intercept }) => intercept)?.intercept,
  };
}
