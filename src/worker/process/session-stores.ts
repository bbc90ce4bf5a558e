import type { StoreResource } from "../../db/tables/resources.ts";
import { Overflow } from "../../workspace/scan.ts";
import { storesIn } from "../provisions/memory-stores.ts";
import { MountedStore, type StoreSite } from "./mounted-store.ts";

type Site = Omit<StoreSite, "tell">;

/** The memory stores of one process. Their copies go with it, so that a session that sleeps keeps nothing that may be redacted. */
export class SessionStores {
  readonly #site: Site;
  readonly #stores: MountedStore[];
  readonly #notes: string[] = [];

  private constructor(site: Site, resources: readonly StoreResource[]) {
    this.#site = site;
    const tell = (note: string): unknown => this.#notes.push(note);
    this.#stores = resources.map((resource) => new MountedStore({ ...site, tell }, resource));
  }

  /** Copies that a killed worker left beyond scanning are fetched afresh. */
  static async open(site: Site, resources: readonly StoreResource[], again = false): Promise<SessionStores> {
    const stores = new SessionStores(site, resources);
    try {
      await stores.each((store) => store.open());
      return stores;
    } catch (error) {
      await stores.close();
      if (again || !(error instanceof Overflow)) throw error;
      return SessionStores.open(site, resources, true);
    }
  }

  async each(work: (store: MountedStore) => Promise<unknown>): Promise<void> {
    for (const store of this.#stores) await work(store);
  }

  takeNote(): string | undefined {
    return this.#notes.splice(0).join("\n\n") || undefined;
  }

  async close(): Promise<void> {
    if (this.#stores.length === 0) return;
    const { local } = this.#site.context;
    await this.each((store) => store.close());
    await local.discard(storesIn(local.of(this.#site.lease.session.id)));
  }
}
