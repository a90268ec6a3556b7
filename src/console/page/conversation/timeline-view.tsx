import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { escapeInvisibleCharacters } from '../../../core/text';
import { downloadFile, getConversationPath } from '../api';
import { Badge, Time } from '../components/feedback';
import { ActionButton } from '../components/forms';
import { ArgumentsView, ValueView, VisibleText } from '../components/text';
import { formatDuration, formatLabel } from '../format';
import type { ConversationKey, GatewayEvent } from '../types';
import { ModelRequestButton } from './model-request';
import { buildTimeline, type Message, type Reply, type ToolCall } from './timeline';

interface TimelineProps {
  events: GatewayEvent[];
  userName: string;
  /** Absent for a subagent, whose files and model requests have no route. */
  conversation?: ConversationKey;
}

type ItemProps<Item> = Omit<TimelineProps, 'events'> & { item: Item & { at?: string } };

export function TimelineView({ events, ...props }: TimelineProps): VNode {
  const items = useMemo(() => buildTimeline(events), [events]);
  return (
    <ol class="timeline">
      {items.map((item) => {
        if (item.type === 'message') return <MessageView key={item.key} item={item} {...props} />;
        if (item.type === 'reply') return <ReplyView key={item.key} item={item} {...props} />;
        return (
          <li key={item.key} class={item.isError ? 'notice danger text' : 'event muted text'}>
            <bdi>{item.text}</bdi>
            {item.at && ' · '}
            <Time value={item.at} />
          </li>
        );
      })}
    </ol>
  );
}

function MessageView({ item, userName, conversation }: ItemProps<Message>): VNode {
  const { author, by, text, files, at } = item;
  return (
    <li class={`message ${author ?? 'user'}`}>
      <div class="row muted">
        <strong>
          <VisibleText text={author ? (by ?? formatLabel(author)) : userName} />
        </strong>
        {by && <Badge value={author} />}
        <Time value={at} />
      </div>
      <p class="text" dir="auto">
        {text}
      </p>
      {conversation &&
        files?.map(({ id = '', name }) => (
          <ActionButton
            key={id}
            label={`Download ${escapeInvisibleCharacters(name)}`}
            variant="link"
            onAction={() => downloadFile(getConversationPath(conversation, ['files', id]), name)}
          />
        ))}
    </li>
  );
}

function ReplyView({ item, conversation }: ItemProps<Reply>): VNode {
  const { text, calls, model, endCursor, at } = item;
  return (
    <li class="message agent">
      <div class="row muted">
        <strong>Agent</strong>
        <Time value={at} />
        {conversation && model && endCursor && (
          <ModelRequestButton conversation={conversation} cursor={endCursor} model={model} />
        )}
      </div>
      {text && (
        <p class="text" dir="auto">
          {text}
        </p>
      )}
      {calls.map((call) => (
        <ToolCallView key={call.callId} call={call} />
      ))}
    </li>
  );
}

function ToolCallView({ call }: { call: ToolCall }): VNode {
  const { name, outcome, result, durationMs, progress } = call;
  const renderSection = (label: string, content: VNode): VNode => (
    <div>
      <p class="label">{label}</p>
      {content}
    </div>
  );
  return (
    <details class="tool-call">
      <summary>
        <span class="code">
          <VisibleText text={name} />
        </span>{' '}
        <Badge value={outcome ?? 'pending'} />{' '}
        {durationMs !== undefined && <span class="muted">{formatDuration(durationMs)}</span>}
      </summary>
      <div class="stack">
        {call.arguments === undefined && !result && (
          <p class="muted">Only operators see arguments and results.</p>
        )}
        {call.arguments !== undefined && renderSection('Arguments', <ArgumentsView text={call.arguments} />)}
        {result?.amendment &&
          renderSection('Amended arguments', <ArgumentsView text={result.amendment.arguments} />)}
        {!outcome && progress !== undefined && renderSection('Progress', <ValueView value={progress} />)}
        {result &&
          renderSection(
            result.success ? 'Result' : 'Error',
            <ValueView value={result.success ? result.data : result.error.message} />,
          )}
      </div>
    </details>
  );
}
