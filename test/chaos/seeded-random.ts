import { createHash } from 'node:crypto';

export type SeededRandom = ReturnType<typeof createSeededRandom>;

/**
 * The same `labels` give the same sequence, regardless of the order in which concurrent tasks create
 * generators.
 */
export function createSeededRandom(...labels: (string | number)[]) {
  let drawCount = 0;
  const nextFraction = () =>
    createHash('sha256').update(`${labels.join()},${drawCount++}`).digest().readUInt32BE() / 2 ** 32;
  const between = (min: number, max: number) => min + Math.floor(nextFraction() * (max - min + 1));
  return {
    between,
    chance: (probability: number) => nextFraction() < probability,
    pick: <Item>(items: readonly Item[]) => items[between(0, items.length - 1)],
    shuffle: <Item>(items: readonly Item[]) =>
      items
        .map((item) => ({ item, sortKey: nextFraction() }))
        .sort((a, b) => a.sortKey - b.sortKey)
        .map(({ item }) => item),
    times: <Item>(min: number, max: number, make: (index: number) => Item) =>
      Array.from({ length: between(min, max) }, (_, index) => make(index)),
  };
}
