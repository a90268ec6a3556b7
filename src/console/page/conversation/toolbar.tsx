import type { VNode } from 'preact';
import { downloadFile, getConversationPath, postJson } from '../api';
import { ActionButton } from '../components/forms';
import { retryFailedTurn } from '../conversations/retry';
import { formatConversationId } from '../format';
import { usePrincipal } from '../session';
import type { ConversationDetails } from '../types';

export function Toolbar({
  details,
  onChange,
}: {
  details: ConversationDetails;
  onChange: () => void;
}): VNode {
  const { isOperator } = usePrincipal();
  const { id, state, lastTurnStatus } = details;
  const isPaused = state === 'paused';
  const hasTurn = state === 'running' || state === 'awaiting_approval' || state === 'awaiting_completion';
  const sendCommand = (name: string): Promise<void> =>
    postJson(getConversationPath(details, [name])).then(onChange);
  return (
    <div class="row end">
      {lastTurnStatus === 'failed' && (
        <ActionButton
          key="retry"
          label="Retry"
          variant="primary"
          onAction={() => retryFailedTurn(details).then(onChange)}
        />
      )}
      {hasTurn && <ActionButton key="stop" label="Stop" onAction={() => sendCommand('stop')} />}
      {isOperator && state !== 'closed' && (
        <ActionButton
          key="takeover"
          label={isPaused ? 'Resume agent' : 'Take over'}
          onAction={() => sendCommand(isPaused ? 'resume' : 'pause')}
        />
      )}
      {isOperator && (
        <ActionButton
          key="export"
          label="Export"
          onAction={() =>
            downloadFile(getConversationPath(details, ['export']), `${formatConversationId(id)}.json`)
          }
        />
      )}
    </div>
  );
}
