import fc from 'fast-check';
import { serializeJsonInChunks } from '../../src/activities/to-json';
import { readPage, searchPage } from '../../src/activities/tool/paging/pages';
import { updateResultIndex } from '../../src/activities/tool/paging/result-index';
import { ResultStore } from '../../src/storage/results';

const MAX_BYTES = 20 * 1024 * 1024;

function createStore() {
  const blobs = new Map();
  const blobStore = {
    put: async (id, content) => void (blobs.has(id) || blobs.set(id, content)),
    get: async (id) => blobs.get(id),
  };
  const client = { options: { loadedDataConverter: { payloadCodecs: [] } } };
  return { blobs, store: new ResultStore(client, blobStore, 'conversation') };
}

async function storeText(chunks) {
  const { store } = createStore();
  return store.open((await store.write(chunks)).resultId);
}

test('pages and searches cover the text, and never split a character', async () => {
  const unit = fc.constantFrom('a', '.', '*', 'é', '😀', '\ufeff', '\n');
  const texts = fc.string({ unit, minLength: 1, maxLength: 400, size: 'max' });
  const searches = fc.string({ unit, minLength: 1, maxLength: 2 });
  await fc.assert(
    fc.asyncProperty(texts, searches, fc.integer({ min: 1, max: 9 }), async (text, search, limit) => {
      const result = await storeText([text]);
      const contents = [];
      for (let offset = 0; offset !== null;) {
        const page = await readPage(result, offset, limit);
        contents.push(page.content);
        offset = page.next_offset;
      }
      const matches = [];
      for (let offset = 0; offset !== null;) {
        const page = await searchPage(result, search, offset, limit * 200);
        matches.push(...page.matches);
        offset = page.next_offset;
      }
      const expectedMatches = [...text.matchAll(new RegExp(RegExp.escape(search), 'g'))];
      expect(contents.join('')).toBe(text);
      expect(matches.map(({ offset }) => offset)).toEqual(expectedMatches.map(({ index }) => index));
      expect(matches.filter((match) => !text.startsWith(match.context, match.context_offset))).toEqual([]);
      const excerpts = [...contents, ...matches.map(({ context }) => context)];
      expect(excerpts.filter((excerpt) => !excerpt.isWellFormed())).toEqual([]);
    }),
    { seed: 1, numRuns: 60 },
  );
});

test('a match across two parts is found, and an offset inside a character moves to its start', async () => {
  const result = await storeText(['x'.repeat(999_997), 'a😀b']);
  expect(result.manifest.parts.map(({ end }) => end)).toEqual([999_998, 1_000_001]);
  expect((await searchPage(result, 'a😀b', 0, 1)).matches).toMatchObject([{ offset: 999_997 }]);
  expect(await readPage(result, 999_999, 9)).toEqual({ offset: 999_998, content: '😀b', next_offset: null });
});

test.each([
  [MAX_BYTES / 2, true],
  [MAX_BYTES / 2 + 1, false],
])('of %d two-byte characters, 20 MiB are stored', async (length, isComplete) => {
  const { manifest } = await storeText(['é'.repeat(length)]);
  expect(manifest).toMatchObject({ length: MAX_BYTES / 2, isComplete });
});

test('serialization yields to the event loop, and stops at the limit', async () => {
  let readCount = 0;
  const rows = new Array(100_000).fill({ toJSON: () => (readCount++, 'n'.repeat(997)) });
  const readCountAtNextTick = new Promise((resolve) => setImmediate(() => resolve(readCount)));
  const { manifest } = await storeText(serializeJsonInChunks({ rows }, MAX_BYTES, (text) => text));
  expect(manifest).toMatchObject({ length: MAX_BYTES, isComplete: false });
  expect(await readCountAtNextTick).toBeLessThan(200);
  expect(readCount).toBeLessThan(21_100);
});

test('the chunks of a nested value join to its JSON', () => {
  const value = {
    groups: Array.from({ length: 9_000 }, (_, id) => ({ id, tags: ['😀', [id]], none: undefined })),
  };
  const chunks = [...serializeJsonInChunks(value, MAX_BYTES, (text) => text)];
  expect(chunks.length).toBeGreaterThan(3);
  expect(chunks.join('')).toBe(JSON.stringify(value));
});

test('a repeated attempt stores nothing new, and other content gets another id', async () => {
  const { store, blobs } = createStore();
  const { resultId } = await store.write(['one', 'two']);
  expect([(await store.write(['onetwo'])).resultId, blobs.size]).toEqual([resultId, 2]);
  expect((await store.write(['other'])).resultId).not.toBe(resultId);
});

test('the index of a summary includes the ids in notes, and drops the oldest past its size', () => {
  const text = '{"truncated":true,"result_id":"result_3"';
  const messages = [
    { role: 'user', text, note: true },
    { role: 'user', text: text.replace('3', '4') },
  ];
  expect(updateResultIndex(['result_1: a', 'result_2: b'], messages, 65)).toEqual([
    'result_2: b',
    `result_3: ${text}`,
  ]);
});
