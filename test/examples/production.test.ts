import path from 'node:path';
import { createCommandShell, ROOT } from '../support/command';

const shell = createCommandShell();

test('npm run example shows each part at work', async () => {
  const script = path.join(ROOT, 'examples/production/run.ts');
  const { stdout, code } = await shell.start('node_modules/jiti/lib/jiti-cli.mjs', [script]).ended;
  expect(stdout.split('\n# ').slice(1)).toEqual([
    'fallback\nPassed over anthropic/overloaded: provider_unavailable\nanthropic/mock: Yes, I am here.\n',
    expect.stringMatching(/^budgets\nbudget_exceeded after 3 tool calls/),
    expect.stringMatching(/^subagents\n.*French.*\n.*German.*\nMerci, Danke\n$/),
    expect.stringMatching(
      /^files\nFrom the user: theirs.pdf, (\d+) bytes\nFrom the tool: ours.pdf, \1 bytes/,
    ),
    expect.stringMatching(/^load\n6 reports, at most [12] at a time\n$/),
  ]);
  expect(code).toBe(0);
});
