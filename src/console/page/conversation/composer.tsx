import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import { createRandomId, getConversationPath, postJson } from '../api';
import { ActionForm, Field, type FormValues } from '../components/forms';
import { isUnscopedId } from '../format';
import { usePrincipal } from '../session';
import type { ConversationDetails } from '../types';

/** The owner writes to the agent. An operator writes as staff to another user, to an unscoped conversation, and during a takeover. */
export function Composer({ details }: { details: ConversationDetails }): VNode {
  const { user, isOperator } = usePrincipal();
  const isStaff =
    isOperator && (details.user !== user || isUnscopedId(details.id) || details.state === 'paused');
  // Sending the same text again after an error reuses its idempotency key.
  const attempt = useRef<{ text: string; key: string } | undefined>(undefined);
  const sendMessage = async ({ text = '' }: FormValues, form: HTMLFormElement): Promise<void> => {
    if (attempt.current?.text !== text) attempt.current = { text, key: createRandomId() };
    const { key } = attempt.current;
    if (isStaff) await postJson(getConversationPath(details, ['transcript']), { text }, key);
    else
      await postJson(
        getConversationPath(details, ['messages'], { wait: 0 }),
        { agent: details.agent, message: text, stream: true },
        key,
      );
    attempt.current = undefined;
    // Retain what was typed while the request was pending.
    const field = form.querySelector('textarea')!;
    if (field.value.startsWith(text)) field.value = field.value.slice(text.length);
  };
  return (
    <div class="composer">
      <ActionForm submitLabel="Send" onSubmit={sendMessage}>
        <Field
          label={isStaff ? 'Write as staff (the user sees this)' : 'Message'}
          name="text"
          type="message"
          isRequired
        />
      </ActionForm>
    </div>
  );
}
