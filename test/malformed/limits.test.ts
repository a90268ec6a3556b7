import { createCommandShell } from '../support/command';

const { start, taskQueue } = createCommandShell();

test('400 MB past each limit is refused by a process with a heap of 128 MB', async () => {
  const { stdout, stderr, code } = await start(
    'test/malformed/oversized.js',
    [process.env.TEST_TEMPORAL_ADDRESS, taskQueue],
    { NODE_OPTIONS: '--max-old-space-size=128' },
  ).ended;
  const refusals = (type, names) => names.split(' ').map((name) => `${name} ${type}`);
  expect(stdout.trim().split('\n')).toEqual([
    ...refusals('invalid_input', 'id agent requestId decider outcomeId'),
    ...refusals(
      'too_large',
      'tenant message context contextKey sharedContext history start reason fileCount fileBytes',
    ),
    ...refusals('too_large', 'declaredBody chunkedBody anthropicReply openaiReply openaiCompatibleReply'),
  ]);
  expect({ code, stderr }).toMatchObject({ code: 0 });
});
