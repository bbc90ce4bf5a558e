/** Makes `count` copies of some rows of a table. `changes` gives SQL for the columns that differ, where `n` counts the copies. */
export async function clone({ sql }, table, where, count, changes) {
  const columns = (
    await sql(
      `select column_name from information_schema.columns where table_schema = 'tenantry' and table_name = '${table}' and is_identity = 'NO'`,
    )
  ).map(({ column_name }) => column_name);
  const values = columns.map((column) => changes[column] ?? column);
  await sql(
    `insert into ${table} (${columns}) select ${values} from ${table}, generate_series(1, ${count}) n where ${where}`,
  );
  await sql(`analyze ${table}`);
}
