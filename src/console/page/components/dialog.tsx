import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';

interface DialogButtonProps {
  label: string;
  title: string;
  /** Mounted only while the dialog is open. */
  children: ComponentChildren;
}

/** A button that opens a modal dialog. The browser traps and restores the focus. */
export function DialogButton({ label, title, children }: DialogButtonProps): VNode {
  const [isOpen, setIsOpen] = useState(false);
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), [isOpen]);
  return (
    <>
      <button class="link" onClick={() => setIsOpen(true)}>
        {label}
      </button>
      {isOpen && (
        <dialog ref={dialog} aria-label={title} onClose={() => setIsOpen(false)}>
          <div class="stack">
            <div class="row">
              <h2>{title}</h2>
              <button class="end" onClick={() => dialog.current?.close()}>
                Close
              </button>
            </div>
            {children}
          </div>
        </dialog>
      )}
    </>
  );
}
