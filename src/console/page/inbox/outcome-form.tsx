// The forms for unknown outcomes and failed hooks.
import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { FailedHook, UnknownOutcome } from '../../../core/approvals';
import { getConversationPath, hasErrorCode, postJson, sendRequest } from '../api';
import { ResultMessage, Time } from '../components/feedback';
import { ActionForm, Field, type FormValues } from '../components/forms';
import { ArgumentsView, VisibleText } from '../components/text';
import { parseJsonField } from '../json';
import type { ItemFormProps } from '../types';

const OUTCOME_OPTIONS: [string, string][] = [
  ['', 'Select…'],
  ['applied', 'It happened'],
  ['not_applied', 'It did not happen: the agent may try again'],
  ['dismissed', 'Unknown: dismiss it, and the agent may try again'],
];
const HOOK_OPTIONS: [string, string][] = [
  ['retry', 'Run the hook again'],
  ['dismiss', 'Discard the event'],
];

export function OutcomeForm({ item, conversation, ...props }: ItemFormProps<UnknownOutcome>): VNode {
  const resolveOutcome = ({ status, reason, data }: FormValues): Promise<unknown> => {
    const segments = ['unknown-outcomes', item.id];
    if (status === 'dismissed')
      return sendRequest(getConversationPath(conversation, segments, { reason }), { method: 'DELETE' });
    return postJson(getConversationPath(conversation, segments), {
      status,
      reason: reason || undefined,
      data: status === 'applied' && data ? parseJsonField('Result', data) : undefined,
    });
  };
  return (
    <div class="stack">
      <p>
        This call was interrupted on <Time value={item.at} />, and may have had its effect. Check the system
        that it calls, and record what you find.
      </p>
      <ArgumentsView text={item.arguments} />
      <ResolutionForm onSubmit={resolveOutcome} {...props}>
        <Field label="What happened?" name="status" options={OUTCOME_OPTIONS} isRequired />
        <Field label="Note (shown to the agent)" name="reason" type="multiline" />
        <details>
          <summary>Add the call's result, if it happened</summary>
          <Field label="Result (JSON)" name="data" type="json" />
        </details>
      </ResolutionForm>
    </div>
  );
}

export function FailedHookForm({ item, conversation, ...props }: ItemFormProps<FailedHook>): VNode {
  const resolveHook = ({ action }: FormValues): Promise<unknown> =>
    action === 'retry'
      ? postJson(getConversationPath(conversation, ['failed-hooks', item.id, 'retry']))
      : sendRequest(getConversationPath(conversation, ['failed-hooks', item.id]), { method: 'DELETE' });
  return (
    <div class="stack">
      <p class="text">
        The last attempt failed on <Time value={item.at} />: <VisibleText text={item.reason} />
      </p>
      <ResolutionForm onSubmit={resolveHook} {...props}>
        <Field label="Action" name="action" options={HOOK_OPTIONS} />
      </ResolutionForm>
    </div>
  );
}

interface ResolutionFormProps extends Pick<ItemFormProps<unknown>, 'isMissing' | 'onSettled'> {
  onSubmit: (values: FormValues) => Promise<unknown>;
  children: ComponentChildren;
}

function ResolutionForm({ isMissing, onSettled, onSubmit, children }: ResolutionFormProps): VNode {
  const [state, setState] = useState<'submitting' | 'resolved' | 'conflict'>();
  const submitResolution = async (values: FormValues): Promise<void> => {
    setState('submitting');
    try {
      await onSubmit(values);
      setState('resolved');
    } catch (error) {
      const isConflict = hasErrorCode(error, 'not_found');
      setState(isConflict ? 'conflict' : undefined);
      if (!isConflict) throw error;
    }
    onSettled();
  };
  if (state === 'resolved') return <ResultMessage text="You resolved this." />;
  if (state === 'conflict' || (isMissing && !state))
    return <ResultMessage isConflict text="Somebody else has already resolved this." />;
  return (
    <ActionForm submitLabel="Resolve" onSubmit={submitResolution}>
      {children}
    </ActionForm>
  );
}
