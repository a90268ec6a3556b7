import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Terminal } from '@xterm/headless';

/** Runs `perdure <args>` in an emulated terminal, and reads what a user would see there. */
export function startInTerminal(shell, args: string[]) {
  const preload = JSON.stringify(path.join(__dirname, 'fixtures/as-terminal.js'));
  const command = shell.perdure(args, { NODE_OPTIONS: `--require ${preload}`, TERM: 'xterm' });
  const terminal = new Terminal({ cols: 80, rows: 24, convertEol: true, allowProposedApi: true });
  command.child.stdout.on('data', (text) => terminal.write(text));

  async function text() {
    await new Promise<void>((resolve) => terminal.write('', resolve));
    const { active } = terminal.buffer;
    const lines = Array.from({ length: active.length }, (_, row) => active.getLine(row));
    return lines
      .map((line) => `${line.isWrapped ? '' : '\n'}${line.translateToString(true)}`)
      .join('')
      .trim();
  }

  return {
    ...command,
    text,
    type: (keys: string) => command.child.stdin.write(keys),
    async waitForText(pattern: RegExp) {
      for (let pollCount = 0; pollCount < 600; pollCount++, await sleep(50))
        if (pattern.test(await text())) return;
      expect(await text()).toMatch(pattern);
    },
  };
}
