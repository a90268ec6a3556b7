import { getTexts, runTurn } from '../branching/support';
import { call, setUp, tool } from '../support/harness';

test('a fork keeps its archived log, files and stored results after its source is deleted', async () => {
  const data = Buffer.from(`%PDF-1.4\n${'x'.repeat(1_500_000)}`);
  const script = (seen) => {
    const message = seen.userTexts.at(-1);
    if (seen.step > 0) return { text: JSON.stringify(seen.lastResults).slice(0, 500) };
    if (message === 'list') return { calls: [call('list')] };
    const resultId = seen.results[0]?.data.result_id;
    return message === 'search'
      ? { calls: [call('read_result', { result_id: resultId, search: 'needle' })] }
      : { text: 'Done.' };
  };
  const tools = [tool('list', () => `${'row '.repeat(50_000)}needle`)];
  const { chat, provider } = await setUp(script, {
    tools,
    resultPaging: true,
    modelOptions: { contextWindow: 5_000_000 },
  });
  await runTurn(chat, 'file', 'file', { files: [{ name: 'invoice.pdf', data }] });
  await runTurn(chat, 'list');
  for (const turn of ['a', 'b', 'c']) await runTurn(chat, turn, turn.repeat(600_000));
  const copy = await chat.fork();
  await chat.delete();

  const transcript = await copy.transcript();
  expect(getTexts(transcript).map((text) => text.slice(0, 4))).toEqual([
    'file',
    'list',
    'aaaa',
    'bbbb',
    'cccc',
  ]);
  expect((await copy.readFile(transcript[0].files[0])).equals(data)).toBe(true);
  expect(JSON.parse((await runTurn(copy, 'search')).text.slice(1).match(/"success":(\w+)/)[1])).toBe(true);
  expect(provider.requests.at(-1).raw).toContain(data.toString('base64'));
}, 240_000);
