// The parts of a message. React escapes all text, so markup from users, models and tools stays text.
import { getToolName, isToolUIPart } from 'ai';
import { useState } from 'react';
import { describeError } from './api';

const STATE_LABELS = {
  'approval-requested': 'needs approval',
  'output-available': 'done',
  'output-error': 'failed',
  'output-denied': 'not approved',
};

const OUTCOME_LABELS = {
  running: 'running',
  unknown: 'outcome unknown: do not repeat it',
  duplicate: 'not repeated',
  invalid_output: 'done, with an unreadable result',
  awaiting_approval: 'needs approval',
  approved: 'approved',
  denied: 'not approved',
  succeeded: 'done',
  failed: 'failed',
};

/** A button for each `[label, action]`. They are disabled while an action runs, and a failure shows beside them. */
export function Actions({ actions }) {
  const [state, setState] = useState({});
  async function runAction(action) {
    setState({ isPending: true });
    try {
      await action();
      setState({});
    } catch (error) {
      setState({ error: describeError(error) });
    }
  }
  return (
    <div className="actions">
      {actions.map(([label, action], index) => (
        <button key={index} type="button" disabled={state.isPending} onClick={() => runAction(action)}>
          {label}
        </button>
      ))}
      {state.error && <p role="alert">{state.error}</p>}
    </div>
  );
}

function Question({ part: { state, input, output, toolMetadata }, conversation }) {
  const answer = (choice) => [choice, () => conversation.answer(toolMetadata.pendingCallId, choice)];
  return (
    <div className="tool">
      <p>{input.question}</p>
      {typeof output === 'string' && <em>{output}</em>}
      {state === 'input-available' && toolMetadata && <Actions actions={(input.choices ?? []).map(answer)} />}
    </div>
  );
}

function ToolCall({ part, conversation }) {
  const { state, approval, input, data, output = data } = part;
  const decide = (approved) => () => conversation.decide(approval.id, approved);
  const details = approval?.descriptor?.preview ?? JSON.stringify(input ?? {});
  return (
    <div className="tool">
      <code>{data?.tool ?? getToolName(part)}</code>
      <em>{OUTCOME_LABELS[output?.outcome] ?? STATE_LABELS[state] ?? 'running'}</em>
      {details !== '{}' && <p>{details}</p>}
      {/* A customer gets no descriptor for an approval that staff must decide. */}
      {state === 'approval-requested' && approval.descriptor && (
        <Actions
          actions={[
            ['Approve', decide(true)],
            ['Deny', decide(false)],
          ]}
        />
      )}
    </div>
  );
}

export function Part({ part, conversation }) {
  if (part.type === 'text') return <p>{part.text}</p>;
  if (part.type === 'file') return <a href={part.url}>{part.filename ?? 'Attachment'}</a>;
  if (part.type === 'data-message')
    return (
      <p>
        <em>{part.data.author}</em> {part.data.text}
      </p>
    );
  if (part.type === 'tool-ask_user') return <Question part={part} conversation={conversation} />;
  if (isToolUIPart(part) || part.type === 'data-outcome')
    return <ToolCall part={part} conversation={conversation} />;
  return null;
}
