import Table from 'cli-table3';
import { escapeInvisibleCharacters } from '../../core/text';
import { print } from '../terminal';

type Cell = string | number | undefined;

const BORDER_NAMES =
  'top top-mid top-left top-right bottom bottom-mid bottom-left bottom-right left left-mid mid mid-mid right right-mid';
const BORDERLESS = { ...Object.fromEntries(BORDER_NAMES.split(' ').map((line) => [line, ''])), middle: '  ' };

/** Prints one untruncated line per row, so that ids can be copied and `grep` works. */
export function printTable(rows: Cell[][]): void {
  const style = { border: [], 'padding-left': 0, 'padding-right': 0 };
  const table = new Table({ chars: BORDERLESS, style });
  for (const row of rows)
    table.push(row.map((cell) => escapeInvisibleCharacters(String(cell ?? '-')).replace(/\s/g, ' ')));
  for (const line of table.toString().split('\n')) print(line.trimEnd());
}
