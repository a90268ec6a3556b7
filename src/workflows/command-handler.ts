import { ApplicationFailure, defineSignal, defineUpdate, setHandler } from '@temporalio/workflow';
import { isPerdureError } from '../core/errors';
import type { Commands } from '../core/wire';

export type CommandPhase = 'validator' | 'update' | 'signal';

export interface Command<Input, Output> {
  description: string;
  parse: (input: unknown) => Input;
  /** Throws a `PerdureError` to reject the command. Must not change state. */
  check?: (input: Input, phase: CommandPhase) => unknown;
  /** If it needs an activity, it returns a promise, which can still reject with a `PerdureError`. */
  apply: (input: Input) => Output;
  /** For input that release 0.1.0 ignores or rejects: its patch. While that is false, a signal is ignored. */
  isEnabled?: (input: unknown) => boolean;
  /** Release 0.1.0 has this signal, so it is rejected, and not ignored, while `isEnabled` is false. */
  isReleased?: true;
  /** The update's result, if that is not the output of `apply`. */
  getResult?: (output: Output) => Promise<unknown>;
}

/** Registers the command as an update and as a signal of the same name. A signal's sender gets no error. */
export function setCommandHandler<Input, Output>(
  name: keyof Commands,
  command: Command<Input, Output>,
  onSignalRejected: (name: string, error: ApplicationFailure) => void,
): void {
  const { description, parse, check, apply, getResult, isEnabled } = command;
  const validateInput = (raw: unknown, phase: CommandPhase): Input => {
    try {
      const input = parse(raw);
      check?.(input, phase);
      return input;
    } catch (error) {
      return throwAsFailure(error);
    }
  };
  const rejectSignal = (error: unknown): void => {
    if (!(error instanceof ApplicationFailure)) throw error;
    onSignalRejected(name, error);
  };
  // The handler validates again, since a workflow reset applies old updates to a new state.
  setHandler(
    defineUpdate<unknown, [unknown]>(name),
    (raw) => {
      isEnabled?.(raw);
      const output = apply(validateInput(raw, 'update'));
      if (output instanceof Promise) return output.catch(throwAsFailure);
      return getResult ? getResult(output) : output;
    },
    { description, validator: (raw) => void validateInput(raw, 'validator') },
  );
  setHandler(
    defineSignal<[unknown]>(name),
    (raw) => {
      if (isEnabled?.(raw) === false)
        return (
          command.isReleased &&
          rejectSignal(ApplicationFailure.nonRetryable('It has an unknown field.', 'invalid_input'))
        );
      try {
        const output = apply(validateInput(raw, 'signal'));
        return output instanceof Promise
          ? output.catch(throwAsFailure).then(() => undefined, rejectSignal)
          : undefined;
      } catch (error) {
        return rejectSignal(error);
      }
    },
    { description },
  );
}

function throwAsFailure(error: unknown): never {
  if (!isPerdureError(error)) throw error;
  throw Object.assign(ApplicationFailure.nonRetryable(error.message, error.code), { stack: '' });
}
