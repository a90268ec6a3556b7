import type { Page } from '../../sdk';
import { printJson, printNotice } from '../terminal';

interface PageFormat<Item> {
  json?: boolean;
  printItems: (items: Item[]) => void;
  emptyNotice: string;
}

export function printPage<Item>(
  { items, nextCursor }: Page<Item>,
  { json, printItems, emptyNotice }: PageFormat<Item>,
): void {
  if (json) printJson(items);
  else if (items.length > 0) printItems(items);
  else printNotice(emptyNotice);
  if (nextCursor)
    printNotice(
      `There are more than ${items.length}. Raise --limit, or continue with --cursor ${nextCursor}`,
    );
}
