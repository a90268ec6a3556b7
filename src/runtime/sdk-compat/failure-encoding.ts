import { PerdureError } from '../../core/errors';

/**
 * Tells the bundle's failure converter whether the worker has a codec. One bundle serves workers with
 * and without codecs, and the SDK has no option that passes a value into the sandbox.
 *
 * Both sides fail closed. A bundle that does not find the global encodes failures, and a worker with a
 * codec rejects a bundle that did not call it.
 */
export class FailureEncodingHandshake {
  private wasCalled = false;

  /** Called by `sandbox-failure-converter.ts` when the bundle's modules are preloaded. */
  readonly globals = {
    perdureShouldEncodeFailures: (): boolean => {
      this.wasCalled = true;
      return this.hasCodec;
    },
  };

  constructor(private readonly hasCodec: boolean) {}

  assertCompleted(): void {
    if (!this.hasCodec || this.wasCalled) return;
    throw new PerdureError(
      'invalid_settings',
      'temporal.workflowBundle lacks the failure converter, so failure messages would bypass the codecs. ' +
        'Rebuild it with bundleWorkflows() from this version of Perdure.',
    );
  }
}
