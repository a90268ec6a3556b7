// What `useChat` sends back in an assistant message: approval responses and the outputs of client tools.
import { z } from 'zod';
import type { Json } from '../../core/json';
import { truncateText } from '../../core/text';
import { isPerdureError, type Completion, type Conversation } from '../../sdk';
import type { Caller } from '../caller';
import { name } from '../schemas';

export const uiPart = z.object({
  type: z.string(),
  text: z.string().optional(),
  url: z.string().optional(),
  filename: z.string().optional(),
  state: z.string().optional(),
  approval: z
    .object({ id: name, approved: z.boolean().optional(), reason: z.string().optional() })
    .optional(),
  providerExecuted: z.boolean().optional(),
  toolMetadata: z.object({ pendingCallId: name.optional() }).optional(),
  output: z.unknown().optional(),
  errorText: z.string().optional(),
});
export type UiPart = z.infer<typeof uiPart>;

interface ApprovalResponse {
  id: string;
  approved: boolean;
  reason?: string;
}

/** A pending call that the browser has received. `completion` is absent until `addToolOutput`. */
interface DelegatedCall {
  id: string;
  completion?: Completion;
}

export function listApprovalResponses(parts: UiPart[]): ApprovalResponse[] {
  return parts.flatMap(({ state, approval }) =>
    state === 'approval-responded' && approval?.approved !== undefined
      ? { ...approval, approved: approval.approved }
      : [],
  );
}

export function listDelegatedCalls(parts: UiPart[]): DelegatedCall[] {
  return parts.flatMap((part) => {
    const id = part.toolMetadata?.pendingCallId;
    return id === undefined || part.providerExecuted ? [] : { id, completion: toCompletion(part) };
  });
}

function toCompletion({ state, output = null, errorText }: UiPart): Completion | undefined {
  if (state === 'output-available') return { data: output as Json };
  if (state !== 'output-error') return undefined;
  const message = truncateText(errorText?.trim() || 'The client tool failed.', 900);
  return { error: { type: 'client_error', message } };
}

/** If a call has ended already, the stream reports its actual result. */
export async function submitCompletions(
  caller: Caller,
  chat: Conversation,
  calls: DelegatedCall[],
): Promise<void> {
  if (!calls.some(({ completion }) => completion)) return;
  const pendingIds = new Set((await chat.listPendingCalls()).map(({ id }) => id));
  for (const { id, completion } of calls) {
    if (!completion || !pendingIds.delete(id)) continue;
    await caller.completeCall(chat, id, completion).catch((error: unknown) => {
      if (!isPerdureError(error) || error.code !== 'call_not_pending') throw error;
    });
  }
}

/** If an approval was decided already, the stream reports its actual outcome. */
export async function submitDecisions(
  caller: Caller,
  chat: Conversation,
  responses: ApprovalResponse[],
): Promise<void> {
  for (const { id, approved, reason } of responses) {
    await caller.decide(chat, id, { approved, reason }).catch(async (error: unknown) => {
      const isNotPending = isPerdureError(error) && error.code === 'approval_not_pending';
      if (!isNotPending || !(await chat.approvalRecord()).some((known) => known.id === id)) throw error;
    });
  }
}
