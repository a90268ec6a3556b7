import type { WindowTask } from '../../core/tasks';
import type { ModelCall, ModelRequest } from '../../providers/contract';
import type { TaskContext } from '../context';
import { createReplyHookMiddleware, createRequestHookMiddleware } from '../hooks/model-hooks';
import {
  applyMiddleware,
  type CheckedReply,
  type ModelInvocation,
  type ModelMiddleware,
} from '../middleware';
import type { ModelInput } from './model-input';

export type RequestSender = (
  purpose: ModelInvocation['purpose'],
  request: ModelRequest,
  call: ModelCall,
) => Promise<CheckedReply>;

/**
 * The only route to a provider. `limits` see the request as the hooks have changed it. Telemetry is
 * between the hooks, so it records only what they have passed, and no wait for a limit.
 */
export function createRequestSender(
  task: WindowTask,
  { bound, model }: ModelInput,
  { observer, activity }: TaskContext,
  limits: readonly (ModelMiddleware | undefined)[] = [],
): RequestSender {
  const handler = applyMiddleware<ModelInvocation, CheckedReply>(
    [
      createRequestHookMiddleware(bound),
      ...limits,
      observer?.observeModelCall,
      createReplyHookMiddleware(bound),
    ],
    ({ request, call }) => model.generate(request, call),
  );
  return (purpose, request, call) => handler({ model, request, call, purpose, task, activity });
}
