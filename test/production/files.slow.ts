import { randomBytes } from 'node:crypto';
import { withFiles } from 'perdure';
import { call, getErrorTypes, getToolResults, fetchRuns, setUp, tool, waitUntil } from '../support/harness';

const pdf = (bytes) => ({
  name: 'invoice.pdf',
  data: Buffer.concat([Buffer.from('%PDF-1.7\n'), randomBytes(bytes)]),
});
const png = { name: 'chart.png', data: Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex') };
const containsFile = (seen, file) => seen.raw.includes(file.data.toString('base64'));
const usage = { input: 100 };

test('a 10 MB PDF reaches the model at each step, stays out of the history, and is erased with it', async () => {
  const file = pdf(10_000_000);
  const { chat, client, id, provider, taskQueue } = await setUp(
    (seen) => (seen.step < 2 ? { calls: [call('look')], usage } : { text: 'Read' }),
    { tools: [tool('look', () => 1)] },
  );
  expect((await (await chat.send('Read it', { files: [file] })).result()).text).toBe('Read');
  expect(provider.requests.map((seen) => containsFile(seen, file))).toEqual([true, true, true]);
  expect((await fetchRuns(client, id))[0].bytes).toBeLessThan(30_000);
  const [reference] = (await chat.transcript())[0].files;
  expect(reference).toMatchObject({ name: 'invoice.pdf', mediaType: 'application/pdf' });
  expect((await chat.readFile(reference)).equals(file.data)).toBe(true);

  const count = async () => (await client.temporal.workflow.count(`TaskQueue = '${taskQueue}'`)).count;
  await waitUntil(async () => (await count()) === 12);
  await chat.delete();
  await waitUntil(async () => (await count()) === 0);
});

test.each(['anthropic', 'openai', 'compatible'])(
  'files in a message and in a result reach %s',
  async (api) => {
    const scan = pdf(100);
    const { client, provider, id } = await setUp([{ calls: [call('scan')] }, { text: 'Seen' }], {
      api,
      tools: [tool('scan', () => withFiles({ pages: 1 }, [scan]))],
      modelOptions: { fileTypes: ['image/png', 'application/pdf'] },
    });
    for (let repeat = 0; repeat < 2; repeat++)
      expect((await client.run('agent', 'Look', { id, files: [png] })).text).toBe('Seen');
    expect([png, scan].map((file) => containsFile(provider.requests[1], file))).toEqual([true, true]);
    expect(provider.requests[1].results).toEqual([{ success: true, data: { pages: 1 } }]);
  },
);

test('what is too large, of another type, or not for this model is refused, and the conversation goes on', async () => {
  const { chat, provider } = await setUp([{ calls: [call('bad')] }, { text: 'Fine' }], {
    api: 'compatible',
    tools: [tool('bad', () => withFiles(1, [{ data: Buffer.from('text') }]))],
  });
  await expect(chat.send('Read', { files: [pdf(21_000_000)] })).rejects.toMatchObject({ code: 'too_large' });
  await expect(chat.send('Read', { files: [{ name: 'a.pdf', data: Buffer.from('text') }] })).rejects.toThrow(
    /"a.pdf" is not a PNG/,
  );
  expect((await (await chat.send('Read', { files: [pdf(10)] })).result()).error.message).toMatch(
    /cannot take "invoice.pdf"/,
  );
  expect(provider.requests).toEqual([]);
  expect((await (await chat.send('Hello')).result()).text).toBe('Fine');
  expect(getErrorTypes(getToolResults(await chat.transcript()))).toEqual(['invalid_output']);
});

test("a tool's file that the vendor refuses is left out of later requests", async () => {
  const script = (seen) =>
    containsFile(seen, png)
      ? { error: { status: 400, message: 'Could not process image' } }
      : seen.results.length
        ? { text: 'Fine' }
        : { calls: [call('scan')] };
  const { chat, provider } = await setUp(script, { tools: [tool('scan', () => withFiles(1, [png]))] });
  expect((await (await chat.send('Scan')).result()).error.code).toBe('bad_request');
  expect((await (await chat.send('Go on')).result()).text).toBe('Fine');
  expect(provider.requests.at(-1).results[0].files_that_cannot_be_shown).toEqual(['chart.png']);
});

test('when files outgrow one request, the oldest are replaced by a note', async () => {
  const files = Array.from({ length: 21 }, (_, n) => ({ ...pdf(20), name: `${n}.pdf` }));
  const { chat, provider } = await setUp(() => ({ text: 'Seen' }));
  for (const batch of [files.slice(0, 1), files.slice(1)])
    await (await chat.send('Read', { files: batch })).result();
  expect(files.map((file) => containsFile(provider.requests[1], file))).toEqual([
    false,
    ...Array(20).fill(true),
  ]);
  expect(provider.requests[1].userTexts[0]).toContain('cannot be shown to you: 0.pdf');
});
