import { type Format, printList } from "./terminal.ts";

interface Stored {
  tenant: string;
  storage_mb: number | null;
  used_bytes: number;
  by_kind: Record<string, number>;
}

const megabytes = (bytes = 0): string => (bytes / 2 ** 20).toFixed(2);

export function printStorage(format: Format, rows: Stored[]): void {
  const kinds = Object.keys(rows[0]?.by_kind ?? {});
  printList(
    format,
    rows,
    {
      TENANT: (row) => row.tenant,
      "QUOTA MB": (row) => row.storage_mb,
      "USED MB": (row) => megabytes(row.used_bytes),
      ...Object.fromEntries(kinds.map((kind) => [kind.toUpperCase(), (row: Stored) => megabytes(row.by_kind[kind])])),
    },
    "There are no tenants.",
  );
}
