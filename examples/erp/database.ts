import { mkdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { DatabaseSync } from 'node:sqlite';

let database: DatabaseSync | undefined;

/** SQLite's locks belong to the operating system, so workers can share the file and a killed one leaves none. */
export function openDatabase(file = process.env.ERP_DATABASE || '.perdure/erp.db'): void {
  mkdirSync(path.dirname(file), { recursive: true });
  database = new DatabaseSync(file, { timeout: 5_000 });
  database.exec(readFileSync(path.join(__dirname, 'schema.sql'), 'utf8'));
}

export function closeDatabase(): void {
  database?.close();
  database = undefined;
}

/** Values are bound by name, never written into the SQL: they come from a model. */
export function query<Row>(sql: string, values: Record<string, string | number | null>): Row[] {
  if (!database) throw new Error("The database is not open: call the module's `setup` first.");
  return database.prepare(sql).all(values) as Row[];
}

/** A pattern for `LIKE … ESCAPE '\'` in which the text's own `%` and `_` match only themselves. */
export function containing(text: string): string {
  return `%${text.replace(/[\\%_]/g, '\\$&')}%`;
}
