import fc from 'fast-check';
import { runTool } from 'perdure/testing';
import { z } from 'zod';
import { defineTool } from 'perdure';

const getResult = (value, options = {}) =>
  runTool(
    defineTool({
      name: 'list',
      description: 'Lists.',
      input: z.object({}),
      effect: 'read',
      run: () => value,
      ...options,
    }),
    {},
  );
const ROW_COUNT = 400_000;
const ROW_JSON = JSON.stringify({ id: 1, name: 'n'.repeat(100) });
const row = z.object({ id: z.number(), name: z.string() });

function createRows() {
  const counter = { readCount: 0 };
  const countedRow = {
    get id() {
      return (counter.readCount++, 1);
    },
    name: 'n'.repeat(100),
  };
  return { counter, rows: new Array(ROW_COUNT).fill(countedRow) };
}

test.each([
  ['no schema', undefined],
  ['an output schema', z.object({ rows: z.array(row).min(ROW_COUNT).optional() })],
])('with %s, the rows past the limit are not read', async (_, output) => {
  const { counter, rows } = createRows();
  const { data } = await getResult({ rows }, { output });
  expect(data.content).toBe(`{"rows":[${`${ROW_JSON},`.repeat(100)}`.slice(0, 8_000));
  expect(data.chars_omitted / (ROW_COUNT * (ROW_JSON.length + 1))).toBeCloseTo(1, 2);
  expect(counter.readCount).toBeLessThan(ROW_COUNT / 10);
});

test('a transform gets every row, and the event loop runs during validation', async () => {
  const { counter, rows } = createRows();
  const readCountAtNextTick = new Promise((resolve) => setImmediate(() => resolve(counter.readCount)));
  const output = z.array(row).transform((parsed) => parsed.reduce((sum, { id }) => sum + id, 0));
  expect(await getResult(rows.slice(0, 50_000), { output })).toEqual({ success: true, data: 50_000 });
  expect(await readCountAtNextTick).toBeLessThan(50_000);
});

test('an invalid row in a later batch is named by its index', async () => {
  const output = z.object({ ids: z.array(z.number()) });
  const { error } = await getResult({ ids: new Array(6_000).fill(1).with(4_321, 'x') }, { output });
  expect(error.message).toMatch(/ids\[4321\]: .*expected number/);
});

test.each([undefined, z.array(row)])('chars_omitted is exact below 2,000,000 characters', async (output) => {
  const rows = Array.from({ length: 50_000 }, (_, id) => ({ id, name: 'é'.repeat(id % 20) }));
  expect((await getResult(rows, { output })).data.chars_omitted).toBe(JSON.stringify(rows).length - 8_000);
});

test("a result follows JSON's rules", async () => {
  const value = fc.anything({
    withBoxedValues: true,
    withDate: true,
    withSparseArray: true,
    withNullPrototype: true,
    maxDepth: 3,
  });
  await fc.assert(
    fc.asyncProperty(value, async (item) => {
      const { data } = await getResult({ item, method() {} }, { maxResultChars: 250_000 });
      expect(JSON.stringify(data)).toBe(JSON.stringify({ item }));
    }),
    { seed: 1, numRuns: 300 },
  );
});
