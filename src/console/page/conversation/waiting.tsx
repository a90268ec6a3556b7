// What a conversation waits for.
import type { ComponentChildren, VNode } from 'preact';
import type { PendingCall } from '../../../core/pending-calls';
import { getConversationPath, postJson } from '../api';
import { Time } from '../components/feedback';
import { ActionForm, Field, type FormValues } from '../components/forms';
import { ArgumentsView, VisibleText } from '../components/text';
import { formatActor } from '../format';
import { ApprovalForm } from '../inbox/approval-form';
import { OutcomeForm } from '../inbox/outcome-form';
import { parseJsonField } from '../json';
import { usePrincipal } from '../session';
import type { Approval, ConversationDetails, ItemFormProps } from '../types';

export interface PendingItems {
  approvals: Approval[];
  calls: PendingCall[];
}

const CALL_TITLES = {
  callback: 'Waiting for a callback',
  client: 'Waiting for the client',
  question: 'Waiting for an answer',
};

interface WaitingListProps {
  details: ConversationDetails;
  pending?: PendingItems;
  onSettled: () => void;
}

export function WaitingList({ details, pending, onSettled }: WaitingListProps): VNode {
  const { modelRetry, paused, unresolvedOutcomes, externalCalls, reminders } = details;
  const props = { conversation: details, onSettled };
  return (
    <>
      {unresolvedOutcomes?.map((item) => (
        <WaitingCard key={item.id} title="Outcome unknown" tool={item.tool}>
          <OutcomeForm item={item} {...props} />
        </WaitingCard>
      ))}
      {pending?.approvals.map((item) => (
        <WaitingCard key={item.id} title="Waiting for approval" tool={item.tool}>
          <ApprovalForm item={item} {...props} />
        </WaitingCard>
      ))}
      {pending?.calls.map((item) => (
        <WaitingCard key={item.id} title={CALL_TITLES[item.reason]} tool={item.tool}>
          <PendingCallForm item={item} {...props} />
        </WaitingCard>
      ))}
      {externalCalls?.map(({ callId, tool, taskQueue, hasWorker }) => (
        <p key={callId} class="notice info">
          Waiting for {tool} on the task queue {taskQueue}
          {hasWorker === false && ', which has no worker'}.
        </p>
      ))}
      {reminders?.map(({ id, message, dueAt }) => (
        <p key={id} class="notice info text">
          Reminder on <Time value={dueAt} />: <bdi>{message}</bdi>
        </p>
      ))}
      {modelRetry && (
        <p class="notice warning">
          Waiting for the model provider. Next attempt: <Time value={modelRetry.nextAttemptAt} isRelative />.
        </p>
      )}
      {details.state === 'paused' && (
        <p class="notice warning">
          The agent does not answer while this conversation is taken over{formatActor(paused?.by)}.
        </p>
      )}
    </>
  );
}

function WaitingCard({
  title,
  tool,
  children,
}: {
  title: string;
  tool: string;
  children: ComponentChildren;
}): VNode {
  return (
    <div class="card stack waiting">
      <h2>
        {title}: <VisibleText text={tool} />
      </h2>
      {children}
    </div>
  );
}

function PendingCallForm({ item, conversation, onSettled }: ItemFormProps<PendingCall>): VNode {
  const { isOperator } = usePrincipal();
  const isQuestion = item.reason === 'question';
  const completeCall = async ({ data = '' }: FormValues): Promise<void> => {
    const body = { data: isQuestion ? data : parseJsonField('Result', data) };
    const response = await postJson(getConversationPath(conversation, ['pending-calls', item.id]), body);
    if (((await response.json()) as { duplicate: boolean }).duplicate)
      throw new Error('Somebody else has already completed this call.');
    onSettled();
  };
  return (
    <>
      <ArgumentsView text={item.arguments} />
      <p class="muted">
        Expires <Time value={item.expiresAt} />.
      </p>
      {(isOperator || item.reason !== 'callback') && (
        <details>
          <summary>Complete this call</summary>
          <ActionForm submitLabel="Complete" onSubmit={completeCall}>
            <Field
              label={isQuestion ? 'Answer' : 'Result (JSON)'}
              name="data"
              type={isQuestion ? 'multiline' : 'json'}
              isRequired
            />
          </ActionForm>
        </details>
      )}
    </>
  );
}
