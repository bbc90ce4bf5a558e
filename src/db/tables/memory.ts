export type MemoryBodies = Record<never, never>;

export type MemoryTables = Record<never, never>;
