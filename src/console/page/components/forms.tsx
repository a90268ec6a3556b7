// Pending controls use `aria-disabled`, because a disabled control loses the focus.
import type { ComponentChildren, VNode } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { useAction } from '../hooks/use-action';
import { ErrorMessage } from './feedback';

export type FormValues = Record<string, string>;

export function readFormValues(form: HTMLFormElement): FormValues {
  return Object.fromEntries(new FormData(form)) as FormValues;
}

interface ActionButtonProps {
  label: string;
  variant?: 'primary' | 'link';
  onAction: () => unknown;
}

export function ActionButton({ label, variant, onAction }: ActionButtonProps): VNode {
  const { isPending, error, run } = useAction();
  // The second click of a double click may hit another item's button, which has moved under the pointer.
  const handleClick = ({ detail: clickCount }: MouseEvent): void => {
    if (clickCount <= 1) run(onAction);
  };
  return (
    <>
      <button type="button" class={variant} aria-disabled={isPending} onClick={handleClick}>
        <bdi>{label}</bdi>
      </button>
      <ErrorMessage message={error?.message} />
    </>
  );
}

interface ActionFormProps {
  submitLabel: string;
  onSubmit: (values: FormValues, form: HTMLFormElement) => unknown;
  /** Adds a Cancel button. Such a form was opened by the user, so its first field takes the focus. */
  onCancel?: () => void;
  children: ComponentChildren;
}

export function ActionForm({ submitLabel, onSubmit, onCancel, children }: ActionFormProps): VNode {
  const { isPending, error, run } = useAction();
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    if (onCancel) form.current?.querySelector<HTMLElement>('input, textarea, select')?.focus();
  }, []);
  return (
    <form
      class="stack"
      ref={form}
      onSubmit={(event) => {
        event.preventDefault();
        run(() => onSubmit(readFormValues(form.current!), form.current!));
      }}
    >
      {children}
      <ErrorMessage message={error?.message} />
      <div class="row">
        <button class="primary" aria-disabled={isPending}>
          {submitLabel}
        </button>
        {onCancel && (
          <button type="button" onClick={onCancel}>
            Cancel
          </button>
        )}
      </div>
    </form>
  );
}

interface FieldProps {
  label: string;
  name: string;
  type?: 'text' | 'password' | 'datetime-local' | 'multiline' | 'json' | 'message';
  /** Values with their labels. They make the field a select. */
  options?: [value: string, label: string][];
  defaultValue?: string;
  isRequired?: boolean;
}

/** An uncontrolled field. In a `message` field, Enter submits the form and Shift+Enter adds a line. */
export function Field({ label, name, type = 'text', options, defaultValue, isRequired }: FieldProps): VNode {
  const id = useId();
  const attributes = { id, name, required: isRequired };
  const renderControl = (): VNode => {
    if (options)
      return (
        <select {...attributes}>
          {options.map(([value, text]) => (
            <option key={value} value={value} {...{ defaultSelected: value === defaultValue }}>
              {text}
            </option>
          ))}
        </select>
      );
    if (type === 'text' || type === 'password' || type === 'datetime-local') {
      // Preact's attribute types are a union by `type`, which accepts only one literal.
      const inputType = type as 'text';
      return <input {...attributes} type={inputType} defaultValue={defaultValue} autocomplete="off" />;
    }
    return (
      <textarea
        {...attributes}
        class={type === 'json' ? 'code' : undefined}
        defaultValue={defaultValue}
        onKeyDown={type === 'message' ? submitOnEnter : undefined}
      />
    );
  };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {renderControl()}
    </div>
  );
}

function submitOnEnter(event: KeyboardEvent): void {
  if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  (event.target as HTMLTextAreaElement).form?.requestSubmit();
}
