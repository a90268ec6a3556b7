import { clearScreenDown, createInterface, cursorTo, moveCursor } from 'node:readline';
import { setImmediate as nextPoll, setTimeout as sleep } from 'node:timers/promises';
import { setFooter } from './terminal';

export type PromptResult =
  | { type: 'line'; text: string }
  /** Ctrl-C or Ctrl-D. */
  | { type: 'quit' }
  | { type: 'cancelled'; draft: string };

export interface PromptOptions {
  /** Cancels the prompt and erases it. */
  signal?: AbortSignal;
  /** The initial input. */
  draft?: string;
  /** Earlier inputs, newest first, for the arrow keys. The new input is added. */
  history?: string[];
}

const TYPE_AHEAD_MS = 200;

export function isInteractive(): boolean {
  return Boolean(process.stdin.isTTY && process.stderr.isTTY);
}

/** Prompts on stderr. Only one prompt may be open at a time. */
export function promptLine(
  prompt: string,
  { signal, draft = '', history }: PromptOptions = {},
): Promise<PromptResult> {
  if (signal?.aborted) return Promise.resolve({ type: 'cancelled', draft });
  const output = process.stderr;
  const editor = createInterface({ input: process.stdin, output, prompt, history });
  const hide = (): void => {
    moveCursor(output, 0, -editor.getCursorPos().rows);
    cursorTo(output, 0);
    clearScreenDown(output);
  };
  const show = (): void => {
    // The editor redraws from as many rows above as it has wrapped.
    output.write('\n'.repeat(editor.getCursorPos().rows));
    editor.prompt(true);
  };

  return new Promise((resolve) => {
    const lines: string[] = [];
    const settle = (answer: PromptResult): void => {
      signal?.removeEventListener('abort', cancel);
      if (answer.type !== 'line') hide();
      setFooter(undefined);
      editor.removeAllListeners('line').off('close', quit).close();
      resolve(answer);
    };
    const quit = (): void => settle({ type: 'quit' });
    const cancel = (): void => settle({ type: 'cancelled', draft: editor.line });
    editor.on('close', quit).on('line', (line) => {
      signal?.removeEventListener('abort', cancel);
      // Pasted lines arrive in one tick, and are joined into one result.
      if (lines.push(line) === 1)
        queueMicrotask(() => settle({ type: 'line', text: [...lines, editor.line].join('\n').trim() }));
    });
    signal?.addEventListener('abort', cancel);
    setFooter({ hide, show });
    editor.prompt();
    editor.write(draft);
  });
}

/** Discards buffered input, so that keys typed before a confirmation prompt appeared cannot answer it. */
export async function discardTypeAhead(): Promise<void> {
  const discardKeys = (keys: Buffer): void => {
    if (keys.includes('\x03')) process.emit('SIGINT', 'SIGINT');
  };
  process.stdin.setRawMode(true).on('data', discardKeys).resume();
  await sleep(TYPE_AHEAD_MS);
  // On a busy machine the timer can come before the first read.
  await nextPoll();
  process.stdin.off('data', discardKeys).setRawMode(false).pause();
}
