import { text as readText } from 'node:stream/consumers';
import { Command, Option } from 'commander';
import type { Completion, CompletionReceipt } from '../../sdk';
import { createJsonOption, getDecider } from '../options';
import { isInteractive, promptLine } from '../prompt';
import { printPage } from '../reports/page';
import { print, printJson } from '../terminal';
import { withClient } from '../with-client';
import { createActionCommand, parseData, runAction } from './action-command';

interface CompletionFlags {
  data?: string;
  text?: string;
  error?: string;
  errorType?: string;
  by?: string;
  json?: boolean;
}

export function createPendingCommand(): Command {
  return createActionCommand(
    'pending',
    'list the calls that wait for a callback, a client or an answer',
  ).action(async (id: string, { json }: { json?: boolean }) => {
    const { printPendingCalls } = await import('../reports/waiting.js');
    const items = await withClient((client) => client.open(id).listPendingCalls());
    printPage(
      { items },
      { json, printItems: (calls) => printPendingCalls(id, calls), emptyNotice: 'No call is pending.' },
    );
  });
}

export function createCompleteCommand(): Command {
  return addCompletionOptions(createActionCommand('complete', 'give a pending call its result'))
    .argument('<call>', 'the id that `perdure pending` shows')
    .option('--by <name>', 'who completes it, for the record (default: your login name)')
    .action((id: string, callId: string, flags: CompletionFlags, command: Command) => {
      const completion = { ...parseCompletion(flags, command), by: getDecider(flags).by };
      return runAction(id, flags, async (conversation) =>
        describeReceipt(await conversation.completeCall(callId, completion)),
      );
    });
}

export function createCallbackCommand(): Command {
  return addCompletionOptions(new Command('callback'))
    .description('complete a deferred call by its callback token')
    .argument('[token]', 'default: read from stdin, which keeps it out of the shell history')
    .addOption(createJsonOption())
    .action(async (argument: string | undefined, flags: CompletionFlags, command: Command) => {
      const completion = parseCompletion(flags, command);
      const token = argument === undefined || argument === '-' ? await readToken() : argument;
      if (!token) command.error('error: pass the callback token on stdin, or as the argument');
      const { text, outcome } = describeReceipt(
        await withClient((client) => client.completeCallback(token, completion)),
      );
      if (flags.json) printJson({ outcome });
      else print(text);
    });
}

function addCompletionOptions(command: Command): Command {
  return command
    .addOption(new Option('--data <json>', "the call's result").conflicts(['text', 'error']))
    .addOption(new Option('--text <text>', 'a result that is a string, such as an answer').conflicts('error'))
    .option('--error <message>', 'the call failed, and had no effect')
    .addOption(
      new Option('--error-type <type>', 'the type of --error (default: "failed")').conflicts([
        'data',
        'text',
      ]),
    );
}

function parseCompletion(flags: CompletionFlags, command: Command): Completion {
  if (flags.error !== undefined)
    return { error: { type: flags.errorType ?? 'failed', message: flags.error } };
  const data = flags.text ?? parseData(flags.data, command);
  return data === undefined ? command.error('error: add --data, --text or --error') : { data };
}

async function readToken(): Promise<string> {
  if (!isInteractive()) return (await readText(process.stdin)).trim();
  const answer = await promptLine('Callback token: ');
  return answer.type === 'line' ? answer.text : '';
}

function describeReceipt({ duplicate }: CompletionReceipt): { text: string; outcome: string } {
  return duplicate
    ? { text: 'The call was completed already. Its first result stands.', outcome: 'duplicate' }
    : { text: 'The call was completed.', outcome: 'completed' };
}
