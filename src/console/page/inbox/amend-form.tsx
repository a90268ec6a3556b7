import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { isRawJson } from '../../../core/exact-json';
import { isObject } from '../../../core/json';
import { escapeInvisibleCharacters } from '../../../core/text';
import { ActionForm, Field, readFormValues, type FormValues } from '../components/forms';
import { useAction } from '../hooks/use-action';
import { ErrorMessage } from '../components/feedback';
import { formatEditableJson, parseJsonField, parseJsonOrText } from '../json';

interface AmendFormProps {
  argumentsText: string;
  onSubmit: (amendment: { arguments: string; reason?: string }) => Promise<void>;
  onCancel: () => void;
}

const BOOLEAN_OPTIONS: [string, string][] = [
  ['true', 'Yes'],
  ['false', 'No'],
];

/** A field for each argument. Adding or removing an argument requires the JSON editor. */
export function AmendForm({ argumentsText, onSubmit, onCancel }: AmendFormProps): VNode {
  const original = parseJsonOrText(argumentsText);
  const fields = isObject(original) ? Object.entries(original) : [];
  const [json, setJson] = useState(fields.length === 0 ? '{}' : undefined);
  const editorSwitch = useAction();
  const readArguments = (values: FormValues): unknown => {
    if (json !== undefined) return parseJsonField('Arguments', values.json!);
    return Object.fromEntries(
      fields.map(([name, value], index) => [name, parseField(name, value, values[`field${index}`]!)]),
    );
  };
  return (
    <ActionForm
      key={json === undefined}
      submitLabel="Approve with changes"
      onSubmit={(values) =>
        onSubmit({ arguments: JSON.stringify(readArguments(values)), reason: values.reason })
      }
      onCancel={onCancel}
    >
      {json === undefined ? (
        <>
          {fields.map(([name, value], index) => (
            <ArgumentField
              key={name}
              label={escapeInvisibleCharacters(name)}
              name={`field${index}`}
              value={value}
            />
          ))}
          <button
            type="button"
            class="link"
            onClick={({ currentTarget: { form } }) =>
              editorSwitch.run(() => setJson(formatEditableJson(readArguments(readFormValues(form!)))))
            }
          >
            Edit as JSON
          </button>
          <ErrorMessage message={editorSwitch.error?.message} />
        </>
      ) : (
        <Field label="Arguments (JSON)" name="json" type="json" defaultValue={json} isRequired />
      )}
      <Field label="Reason (shown to the agent)" name="reason" type="multiline" />
    </ActionForm>
  );
}

function ArgumentField({ label, name, value }: { label: string; name: string; value: unknown }): VNode {
  if (isPlainText(value)) return <Field label={label} name={name} type="multiline" defaultValue={value} />;
  const props = { name, defaultValue: formatEditableJson(value), isRequired: true };
  if (typeof value === 'boolean') return <Field label={label} options={BOOLEAN_OPTIONS} {...props} />;
  return isNumber(value) ? (
    <Field label={label} {...props} />
  ) : (
    <Field label={`${label} (JSON)`} type="json" {...props} />
  );
}

/** A string with invisible characters is edited as JSON, where they are escapes. */
function isPlainText(value: unknown): value is string {
  return typeof value === 'string' && value.isWellFormed() && escapeInvisibleCharacters(value) === value;
}

function isNumber(value: unknown): boolean {
  return typeof value === 'number' || isRawJson(value);
}

function parseField(name: string, original: unknown, text: string): unknown {
  if (isPlainText(original)) return text;
  if (isNumber(original) && !isNumber(parseJsonOrText(text)))
    throw new Error(`"${name}" must be a number, such as 12.5.`);
  return parseJsonField(name, text);
}
