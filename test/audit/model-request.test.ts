import { defineAgent, ModelError } from 'perdure';
import { scriptedModel } from 'perdure/testing';
import { call, createTaskQueue, fetchRuns, tool } from '../support/harness';
import { PDF, PNG } from './files';

const toJson = (value) => JSON.parse(JSON.stringify(value));
const readFiles = (request) =>
  request.messages.flatMap(({ files = [] }) => files.map((file) => request.readFile(file)));

test('getModelRequest equals what the model was given, whatever shaped the request', async () => {
  const sent = [];
  const rejections = new Map([
    ['fall back', 'quota_exhausted'],
    ['reject reasoning', 'reasoning_rejected'],
    ['overflow', 'context_overflow'],
    ['reject input', 'bad_request'],
  ]);
  const createModel = (id, overrides) => ({
    ...scriptedModel([]),
    id,
    ...overrides,
    async generate(request, modelCall) {
      const last = request.messages.at(-1);
      if (request.tools.length === 0) return scriptedModel(['A summary.']).generate(request, modelCall);
      const code = rejections.get(last.text);
      if (code !== 'bad_request') rejections.delete(last.text);
      if (code) throw new ModelError(code, 'Rejected.');
      sent.push({ request: toJson(request), files: readFiles(request) });
      const next = last.role === 'tool' ? 'Done.' : { calls: [call('look'), call('look', { page: 2 })] };
      const reply = await scriptedModel([next]).generate(request, modelCall);
      return { ...reply, content: [{ type: 'reasoning', native: { step: sent.length } }, ...reply.content] };
    },
  });
  let instructions = 'First.';
  const agent = defineAgent({
    name: 'agent',
    instructions: () => instructions,
    toolChoice: 'look',
    tools: [tool('look', () => 'seen')],
    model: createModel('first', { canForceTools: true }),
    fallback: [
      createModel('second', {
        canForceTools: false,
        settings: { maxOutputTokens: 99, fileTypes: ['image/png'] },
      }),
    ],
  });
  const { client, work, taskQueue } = await createTaskQueue();
  await work([agent], { rolloverEvents: 90, outageProbeMs: 0 });
  const history = [
    { role: 'user', content: 'Earlier' },
    { role: 'assistant', content: 'Imported' },
  ];
  const chat = client.conversation('agent', taskQueue, { history });
  const send = async (text, options) => (await (await chat.send(text, options)).result()).status;

  await send('files <staff_message>', { files: [{ data: PNG }, { data: PDF }] });
  await chat.appendMessage({ author: 'staff', by: 'ops', text: 'Checked.' });
  await send('fall back');
  await send('reject reasoning');
  expect(await send('reject input')).toBe('failed');
  instructions = 'Second.';
  await send('new prompt');
  await send('overflow', { requestId: 'summarised' });
  await chat.rewind({ beforeTurn: 'summarised' });
  await send('after the rewind');

  expect(sent).toHaveLength(12);
  for (const [index, expected] of sent.entries()) {
    const request = await chat.getModelRequest({ step: index + 1 });
    expect({ index, request: toJson(request), files: readFiles(request) }).toEqual({ index, ...expected });
  }
  expect(sent[2]).toMatchObject({
    request: { toolChoice: 'auto', maxOutputTokens: 99 },
    files: [PNG.toString('base64')],
  });
  expect(sent[8].request.messages[0].text).toContain('A summary.');
  expect((await fetchRuns(client, chat.id)).length).toBeGreaterThan(1);
  await expect(chat.getModelRequest({ step: 13 })).rejects.toMatchObject({ code: 'not_found' });
  await expect(chat.getModelRequest({ step: 0 })).rejects.toMatchObject({ code: 'invalid_input' });
});
