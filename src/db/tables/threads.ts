export type ThreadTables = Record<never, never>;
