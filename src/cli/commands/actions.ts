/** The commands that change one conversation. */
import { Option, type Command } from 'commander';
import { isHookId } from '../../core/ids';
import type { KnownOutcome } from '../../core/outcomes';
import type { Conversation } from '../../sdk';
import { EXIT_CODES } from '../exit-codes';
import { addDeciderOptions, getDecider, type DeciderOptions } from '../options';
import { promptLine, isInteractive, discardTypeAhead } from '../prompt';
import { printNotice } from '../terminal';
import { createActionCommand, parseData, runAction } from './action-command';

interface Flags extends DeciderOptions {
  json?: boolean;
  reason?: string;
  yes?: boolean;
}

interface ResolveFlags extends Flags {
  applied?: boolean;
  notApplied?: boolean;
  data?: string;
}

export function createApproveCommand(): Command {
  return createDecisionCommand('approve', 'let a pending call run', 'approved').option(
    '--arguments <json>',
    "run it with these in place of all of the model's",
  );
}

export function createDenyCommand(): Command {
  return createDecisionCommand('deny', 'refuse a pending call; the model is told the reason', 'denied');
}

function createDecisionCommand(name: string, description: string, outcome: 'approved' | 'denied'): Command {
  return addDeciderOptions(createActionCommand(name, description))
    .argument('<approval>', 'the id that `perdure approvals` shows')
    .option('--reason <text>', 'why, for the record')
    .action((id: string, approvalId: string, flags: Flags & { arguments?: string }) =>
      runAction(id, flags, async (conversation) => {
        const decider = getDecider(flags);
        await conversation.decide(approvalId, {
          ...decider,
          approved: outcome === 'approved',
          reason: flags.reason,
          arguments: flags.arguments,
        });
        return { text: `The call was ${outcome} by ${decider.by}.`, outcome, approvalId };
      }),
    );
}

export function createResolveCommand(): Command {
  return createOutcomeCommand('resolve', 'state whether a call with an unknown outcome had its effect')
    .option('--applied', 'it had its effect')
    .addOption(
      new Option('--not-applied', 'it had no effect, so the model may call it again').conflicts([
        'applied',
        'data',
      ]),
    )
    .option('--data <json>', "with --applied: the call's result, for the model")
    .action((id: string, outcomeId: string, flags: ResolveFlags, command: Command) => {
      if (!flags.applied && !flags.notApplied) command.error('error: add --applied or --not-applied');
      const known: KnownOutcome = flags.applied
        ? { status: 'applied', data: parseData(flags.data, command) }
        : { status: 'not_applied' };
      return runAction(id, flags, async (conversation) => {
        const { by } = getDecider(flags);
        await conversation.resolveOutcome(outcomeId, { ...known, by, reason: flags.reason });
        const text = `The call was resolved as ${known.status.replace('_', ' ')} by ${by}.`;
        return { text, outcome: known.status, outcomeId };
      });
    });
}

export function createDismissCommand(): Command {
  return createOutcomeCommand(
    'dismiss',
    'unblock an unknown outcome, without stating whether it had its effect, or discard a failed hook',
  ).action((id: string, outcomeId: string, flags: Flags) =>
    runAction(id, flags, async (conversation) => {
      await conversation.dismiss(outcomeId, { by: getDecider(flags).by, reason: flags.reason });
      const text = `The ${isHookId(outcomeId) ? 'failed hook' : 'unknown outcome'} was dismissed.`;
      return { text, outcome: 'dismissed', outcomeId };
    }),
  );
}

export function createRetryHookCommand(): Command {
  return createActionCommand('retry-hook', 'deliver the event of a failed onTurnEnd or onClose hook again')
    .argument('<hook>', 'the id that `perdure approvals` shows')
    .action((id: string, hookId: string, flags: Flags) =>
      runAction(id, flags, async (conversation) => {
        await conversation.retryHook(hookId, { by: getDecider(flags).by });
        return { text: 'The delivery has started again.', outcome: 'retried', hookId };
      }),
    );
}

function createOutcomeCommand(name: string, description: string): Command {
  return createActionCommand(name, description)
    .argument('<outcome>', 'the id that `perdure approvals` shows')
    .option('--by <name>', 'who has checked it, for the record (default: your login name)')
    .option('--reason <text>', 'why, for the record and the model');
}

export function createStopCommand(): Command {
  return createActionCommand('stop', 'end the current turn, if there is one').action(
    (id: string, flags: Flags) =>
      runAction(id, flags, async (conversation) => {
        await conversation.stop();
        return { text: `Conversation ${id} is stopped.`, outcome: 'stopped' };
      }),
  );
}

export function createCloseCommand(): Command {
  return createActionCommand('close', 'accept no more messages, and wait for the accepted ones').action(
    (id: string, flags: Flags) =>
      runAction(id, flags, async (conversation) => {
        await conversation.close();
        return { text: `Conversation ${id} is closed.`, outcome: 'closed' };
      }),
  );
}

export function createDeleteCommand(): Command {
  return createActionCommand('delete', 'end a conversation at once and erase it')
    .option('-y, --yes', 'do not ask first')
    .action((id: string, flags: Flags) =>
      runAction(id, flags, async (conversation) => {
        if (!flags.yes && isInteractive() && !(await confirmDeletion(conversation))) {
          process.exitCode = EXIT_CODES.stopped;
          return { text: 'Nothing was deleted.', outcome: 'kept' };
        }
        await conversation.delete();
        return { text: `Conversation ${id} is deleted.`, outcome: 'deleted' };
      }),
    );
}

async function confirmDeletion(conversation: Conversation): Promise<boolean> {
  const { id, agent, state } = await conversation.info();
  await discardTypeAhead();
  printNotice(`This erases conversation ${id} (${agent}, ${state}) for good.`);
  const answer = await promptLine('Delete it? (y/N) ');
  return answer.type === 'line' && /^y(es)?$/i.test(answer.text);
}
