import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { getConversationPath, getJson, hasErrorCode, postJson } from '../api';
import { LoadStatus, ResultMessage, Time } from '../components/feedback';
import { ActionButton, ActionForm, Field } from '../components/forms';
import { ArgumentsView, VisibleText } from '../components/text';
import { formatDecision } from '../format';
import { useResource } from '../hooks/use-resource';
import { usePrincipal } from '../session';
import type { Approval, ItemFormProps } from '../types';
import { AmendForm } from './amend-form';

interface Verdict {
  approved: boolean;
  reason?: string;
  arguments?: string;
}

export function ApprovalForm({ item, conversation, isMissing, onSettled }: ItemFormProps<Approval>): VNode {
  const { isOperator } = usePrincipal();
  const [mode, setMode] = useState<'deny' | 'amend'>();
  const [result, setResult] = useState<string>();
  const [hasConflict, setHasConflict] = useState(false);
  const container = useRef<HTMLDivElement>(null);
  const isStale = !result && (isMissing || hasConflict);
  // The conversation's record has the whole arguments, and the decision of somebody else.
  const record = useResource(async (signal) => {
    if (!item.truncated && !isStale) return item;
    const path = getConversationPath(conversation, ['approvals'], { all: 'true' });
    const { approvals } = await getJson<{ approvals: Approval[] }>(path, signal);
    return approvals.find(({ id }) => id === item.id) ?? item;
  });
  useEffect(() => {
    if (isStale) record.reload();
  }, [isStale, hasConflict]);
  const approval = record.data ?? item;

  const submitVerdict = async (verdict: Verdict, resultText: string): Promise<void> => {
    const body = { ...verdict, reason: verdict.reason || undefined };
    await postJson(getConversationPath(conversation, ['approvals', item.id]), body).catch(
      (error: unknown) => {
        if (hasErrorCode(error, 'approval_not_pending')) setHasConflict(true);
        throw error;
      },
    );
    setResult(resultText);
    onSettled();
  };
  const closeForm = (): void => {
    setMode(undefined);
    container.current?.focus();
  };
  const renderControls = (): VNode => {
    if (result) return <ResultMessage text={result} />;
    if (approval.decision)
      return <ResultMessage isConflict text={`Already ${formatDecision(approval.decision)}`} />;
    // Nobody can approve arguments that they have not seen in full.
    if (approval.truncated) return <LoadStatus error={record.error} />;
    if (!isOperator && approval.approver !== 'user')
      return <p class="muted">An operator will decide this.</p>;
    if (mode === 'amend')
      return (
        <AmendForm
          argumentsText={approval.arguments ?? ''}
          onSubmit={(amendment) =>
            submitVerdict({ approved: true, ...amendment }, 'You approved this with changes.')
          }
          onCancel={closeForm}
        />
      );
    if (mode === 'deny')
      return (
        <ActionForm
          submitLabel="Confirm denial"
          onSubmit={({ reason }) => submitVerdict({ approved: false, reason }, 'You denied this.')}
          onCancel={closeForm}
        >
          <Field label="Reason (shown to the agent)" name="reason" type="multiline" />
        </ActionForm>
      );
    return (
      <div class="row">
        <ActionButton
          label="Approve"
          variant="primary"
          onAction={() => submitVerdict({ approved: true }, 'You approved this.')}
        />
        <button onClick={() => setMode('deny')}>Deny…</button>
        {isOperator && <button onClick={() => setMode('amend')}>Amend…</button>}
      </div>
    );
  };

  return (
    <div class="stack" tabIndex={-1} ref={container}>
      {approval.preview && (
        <p class="preview text">
          <VisibleText text={approval.preview} />
        </p>
      )}
      {(mode !== 'amend' || approval.decision) && <ArgumentsView text={approval.arguments} />}
      <p class="muted">
        Requested <Time value={approval.requestedAt} />. Expires <Time value={approval.expiresAt} />.
        {approval.roles?.length ? (
          <>
            {' '}
            Requires the role <VisibleText text={approval.roles.join(' or ')} />.
          </>
        ) : null}
      </p>
      {renderControls()}
    </div>
  );
}
