import { setTimeout as sleep } from 'node:timers/promises';
import type { Conversation, Turn, TurnResult } from '../../sdk';
import { printRecoveryCommands } from '../reports/recovery';
import { onStopSignal } from '../stop-signal';
import { printError, printNotice } from '../terminal';
import { CallPrompter, type CallPrompterOptions } from './call-prompter';
import type { TurnView } from './turn-view';

/** Reading events requires a worker. After this timeout, the result is printed without them. */
const EVENTS_TIMEOUT_MS = 5_000;

/** Renders the events of `turn` in `view`, and returns its result. */
export async function followTurn(
  conversation: Conversation<unknown>,
  turn: Turn<unknown>,
  view: TurnView,
  options: CallPrompterOptions,
): Promise<TurnResult<unknown>> {
  const prompter = new CallPrompter(conversation, options);
  const readController = new AbortController();
  const showEvents = async (): Promise<boolean> => {
    for await (const event of turn.events({ signal: readController.signal })) {
      view.show(event);
      prompter.handleEvent(event);
      if (event.type === 'turn-end') return true;
    }
    return false;
  };
  const shown = showEvents().catch((error: Error) => {
    printNotice(`Cannot read the turn's events. ${error.message}`);
    return false;
  });

  using _interruptHandler = stopTurnOnCtrlC(conversation);
  try {
    const result = await turn.result();
    view.end(result, await Promise.race([shown, sleep(EVENTS_TIMEOUT_MS, false, { ref: false })]));
    await printNextCommands(conversation, result);
    return result;
  } finally {
    readController.abort();
    await prompter.cancelPrompts();
  }
}

/** For a turn that has failed, or has left an unknown outcome. */
export async function printNextCommands(
  conversation: Conversation<unknown>,
  { status, unknownOutcomes }: Partial<Pick<TurnResult, 'status' | 'unknownOutcomes'>>,
): Promise<void> {
  // A rejected start has no turn to continue.
  const canRetry =
    status === 'failed' &&
    (await conversation.info().then(
      ({ rejected }) => !rejected,
      () => false,
    ));
  printRecoveryCommands(printNotice, conversation.id, { unknownOutcomes, canRetry });
}

/** Until the result is disposed, Ctrl-C stops the turn instead of the process. */
export function stopTurnOnCtrlC(conversation: Conversation<unknown>): Disposable {
  const listeners = new DisposableStack();
  listeners.use(
    onStopSignal(['SIGINT'], () => {
      conversation.stop().catch((error: Error) => {
        // After the turn has ended, closing the client can reject this call.
        if (!listeners.disposed) printError(`The turn was not stopped. ${error.message}`);
      });
    }),
  );
  return listeners;
}
