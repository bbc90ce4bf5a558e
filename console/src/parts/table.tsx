import type { ReactNode } from "react";
import type { List } from "../api/use-data.ts";
import { Loaded } from "./states.tsx";

/** Each column's cell by its heading. A heading that starts with "#" is for numbers. */
export type Columns<Row> = Record<string, (row: Row) => ReactNode>;

/** On a narrow screen each row becomes a card. */
export function Table<Row>({
  rows,
  columns,
  keyOf,
}: {
  rows: Row[];
  columns: Columns<Row>;
  keyOf(row: Row): string | number;
}): ReactNode {
  const cells = Object.entries(columns).map(([name, cell]) => ({
    cell,
    label: name.replace("#", ""),
    className: name.startsWith("#") ? "number" : undefined,
  }));
  return (
    <div className="card table">
      <table>
        <thead>
          <tr>
            {cells.map(({ label, className }) => (
              <th key={label} scope="col" className={className}>
                {label}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)}>
              {cells.map(({ label, className, cell }) => (
                <td key={label} data-label={label} className={className}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function ListTable<Row extends { id: string } | { seq: number }>({
  list,
  columns,
  empty,
}: {
  list: List<Row>;
  columns: Columns<Row>;
  empty: ReactNode;
}): ReactNode {
  return (
    <Loaded data={list}>
      {(rows) => (
        <>
          {rows.length === 0 ? (
            empty
          ) : (
            <Table rows={rows} columns={columns} keyOf={(row) => ("id" in row ? row.id : row.seq)} />
          )}
          <More list={list} />
        </>
      )}
    </Loaded>
  );
}

export const More = ({ list: { more } }: { list: Pick<List<unknown>, "more"> }): ReactNode =>
  more && (
    <button type="button" className="more" onClick={more}>
      Show more
    </button>
  );
