import type { VNode } from 'preact';
import { getConversationPath, getJson } from '../api';
import { DialogButton } from '../components/dialog';
import { LoadStatus } from '../components/feedback';
import { ValueView } from '../components/text';
import { useResource } from '../hooks/use-resource';
import type { ConversationKey } from '../types';

interface ModelRequestProps {
  conversation: ConversationKey;
  cursor: string;
  model: string;
}

export function ModelRequestButton(props: ModelRequestProps): VNode {
  return (
    <DialogButton label="Model request" title="Model request">
      <ModelRequestView {...props} />
    </DialogButton>
  );
}

function ModelRequestView({ conversation, cursor, model }: ModelRequestProps): VNode {
  const request = useResource((signal) =>
    getJson<object>(getConversationPath(conversation, ['events', cursor, 'request']), signal),
  );
  return (
    <>
      <p class="muted">What {model} was sent for this reply, before hooks.</p>
      <LoadStatus {...request} />
      {request.data && <ValueView value={request.data} />}
    </>
  );
}
