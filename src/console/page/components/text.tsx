// Renders untrusted values for review.
import type { VNode } from 'preact';
import { isRawJson } from '../../../core/exact-json';
import { isObject } from '../../../core/json';
import { INVISIBLE_PATTERN, toUnicodeEscapes } from '../../../core/text';
import { parseJsonOrText } from '../json';

const INVISIBLE_RUN = new RegExp(`((?:${INVISIBLE_PATTERN})+)`, 'u');

/** Shows control and invisible characters as highlighted escapes. */
export function VisibleText({ text = '' }: { text?: string }): VNode {
  return (
    <bdi>
      {text
        .split(INVISIBLE_RUN)
        .map((part, index) =>
          index % 2 === 0 ? part : <mark title="Invisible characters">{toUnicodeEscapes(part)}</mark>,
        )}
    </bdi>
  );
}

/** Shows an object as a list of fields. */
export function ValueView({ value }: { value: unknown }): VNode {
  const fields = isObject(value) && !isRawJson(value) ? Object.entries(value) : [];
  if (fields.length === 0) return <FieldValue value={value} />;
  return (
    <dl class="fields">
      {fields.map(([name, fieldValue]) => (
        <div key={name}>
          <dt>
            <VisibleText text={name} />
          </dt>
          <dd>
            <FieldValue value={fieldValue} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

export function ArgumentsView({ text }: { text?: string }): VNode | null {
  return text ? <ValueView value={parseJsonOrText(text)} /> : null;
}

function FieldValue({ value }: { value: unknown }): VNode {
  const isText = typeof value === 'string' && value.trim() !== '';
  return (
    <div class={isText ? 'text' : 'text code'}>
      <VisibleText text={isText ? value : JSON.stringify(value, null, 2)} />
    </div>
  );
}
