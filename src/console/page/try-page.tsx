import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { createRandomId, getConversationPath, hasErrorCode, isTransientError, postJson } from './api';
import { EmptyState, PageTitle } from './components/feedback';
import { ActionForm, Field, type FormValues } from './components/forms';
import { parseJsonField } from './json';
import { getConversationHref } from './router';
import { usePrincipal } from './session';

export function TryPage(): VNode {
  const { agents, isOperator } = usePrincipal();
  const [randomId, setRandomId] = useState(createRandomId);
  const startConversation = async ({ agent, message, context }: FormValues): Promise<void> => {
    const conversation = { id: `try-${randomId}` };
    const body = {
      agent,
      message,
      stream: true,
      context: context ? parseJsonField('Context', context) : undefined,
    };
    await postJson(getConversationPath(conversation, ['messages'], { wait: 0 }), body, randomId).catch(
      (error: Error) => {
        // After a transient error the conversation may have started, so a repeat uses the same id.
        if (!isTransientError(error)) setRandomId(createRandomId());
        if (!hasErrorCode(error, 'invalid_context')) throw error;
        throw new Error(
          `${error.message} Under "Options", enter the fields that its context schema requires.`,
        );
      },
    );
    location.hash = getConversationHref(conversation);
  };
  return (
    <div class="narrow stack">
      <PageTitle text="Try an agent" />
      {agents.length === 0 ? (
        <EmptyState>No agent is available. Check that the worker has started.</EmptyState>
      ) : (
        <div class="card stack">
          <p class="muted">This starts a real conversation under your name. The agent's tools will run.</p>
          <ActionForm submitLabel="Start conversation" onSubmit={startConversation}>
            <Field label="Agent" name="agent" options={agents.map((name) => [name, name])} />
            <Field label="Message" name="message" type="message" isRequired />
            {isOperator && (
              <details>
                <summary>Options</summary>
                <Field label="Context (JSON)" name="context" type="json" />
              </details>
            )}
          </ActionForm>
        </div>
      )}
    </div>
  );
}
