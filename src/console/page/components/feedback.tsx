import type { ComponentChildren, VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { isTransientError } from '../api';
import { formatDateTime, formatLabel, formatRelativeTime } from '../format';

const BADGE_VARIANTS: Record<string, string> = {
  running: 'info',
  completed: 'success',
  succeeded: 'success',
  approval: 'info',
  awaiting_approval: 'warning',
  awaiting_completion: 'warning',
  paused: 'warning',
  unknown: 'warning',
  'unknown-outcome': 'warning',
  failed: 'danger',
  'failed-hook': 'danger',
  unreadable: 'danger',
  denied: 'danger',
};

/** A `ref` that moves the focus to an element when it is mounted. */
export function focusOnMount(element: HTMLElement | null): void {
  element?.focus();
}

export function PageTitle({ text }: { text: string }): VNode {
  useEffect(() => void (document.title = `${text} · Perdure`), [text]);
  return (
    <h1 tabIndex={-1} ref={focusOnMount}>
      {text}
    </h1>
  );
}

export function Badge({ value }: { value?: string }): VNode | null {
  return value ? <span class={`badge ${BADGE_VARIANTS[value] ?? ''}`}>{formatLabel(value)}</span> : null;
}

export function Time({ value, isRelative }: { value?: string; isRelative?: boolean }): VNode | null {
  if (!value) return null;
  return (
    <time dateTime={value} title={new Date(value).toLocaleString()}>
      {isRelative ? formatRelativeTime(value) : formatDateTime(value)}
    </time>
  );
}

export function EmptyState({ children }: { children: ComponentChildren }): VNode {
  return <p class="empty">{children}</p>;
}

export function ErrorMessage({ message }: { message?: string }): VNode | null {
  return message ? (
    <p class="notice danger text" role="alert">
      {message}
    </p>
  ) : null;
}

/** The loading or error state of a resource. */
export function LoadStatus({ data, error }: { data?: unknown; error?: Error }): VNode | null {
  if (error)
    return <ErrorMessage message={`${error.message}${isTransientError(error) ? ' Retrying…' : ''}`} />;
  return data === undefined ? (
    <p class="empty" role="status">
      Loading…
    </p>
  ) : null;
}

/** Replaces a form that has been submitted, and takes its focus. */
export function ResultMessage({ text, isConflict }: { text: string; isConflict?: boolean }): VNode {
  return (
    <p
      class={`notice text ${isConflict ? 'warning' : 'success'}`}
      role="status"
      tabIndex={-1}
      ref={focusOnMount}
    >
      {text}
    </p>
  );
}
