import { randomBytes } from 'node:crypto';
import { toJson } from '../to-json';
import { computeDigest } from '../../agents/digest';
import { getApprovalTimeoutMs, getPlanLifetimeMs, getToolAttemptPolicy } from '../../agents/policy';
import type { Tool } from '../../agents/tool';
import type { ToolCallPart } from '../../core/messages';
import type { PreparedToolCall, ApprovalPolicy } from '../../core/tasks';
import { truncateText, quoteAll } from '../../core/text';
import { createNotStarted, createToolFailure, type ToolFailure } from '../../core/tool-result';
import type { TaskContext } from '../context';
import type { HookScope } from '../hooks/run-hooks';
import { checkToolCall } from '../hooks/tool-hooks';
import { runHook } from '../timeout';
import { needsApproval, parseArguments } from './arguments';
import { addPagingTool } from './paging/read-result-tool';
import { getSafeMessageWithCauses, redactScopedSecrets } from '../../core/redaction';
import type { ModelInput } from '../model/model-input';

const PREVIEW_CHARS = 4_000;

/** Computes the policy of each call, so that the workflow never runs user code. */
export async function prepareToolCalls(
  calls: ToolCallPart[],
  { bound, prompt }: ModelInput,
  firstRunId: string,
  { connections, activity }: TaskContext,
): Promise<PreparedToolCall[]> {
  const offered = prompt.tools.map((tool) => tool.name);
  const tools = addPagingTool(bound.agent, await connections.expand(bound.getTools()));
  return Promise.all(
    calls.map(async (call) => {
      if (!offered.includes(call.name)) {
        return {
          answer: createToolFailure(
            'unknown_tool',
            `There is no tool "${call.name}". The tools are ${quoteAll(offered)}.`,
          ),
        };
      }
      const tool = tools.find(({ name }) => name === call.name);
      if (!tool) return { answer: createRemovedToolFailure(call.name) };
      return prepareToolCall(call, tool, { bound, activity }, firstRunId).catch((error: unknown) => ({
        answer: createNotStarted(`the tool's approval rule or key threw: ${getSafeMessageWithCauses(error)}`),
      }));
    }),
  );
}

export function createRemovedToolFailure(name: string): ToolFailure {
  return createToolFailure(
    'unknown_tool',
    `The call did not run: the tool "${name}" has been removed from this agent, or its server is down.`,
  );
}

export async function prepareToolCall(
  call: Pick<ToolCallPart, 'id' | 'arguments'>,
  tool: Tool,
  { bound, activity }: HookScope,
  firstRunId: string,
): Promise<PreparedToolCall> {
  const { agent, context } = bound;
  const parsed = await parseArguments(tool, call.arguments);
  if ('error' in parsed) return { answer: parsed };
  const { input, fingerprint } = parsed;
  // These calls have no activity of their own in which the hook could run.
  const rejection =
    (tool.executor ?? tool.subagent) && (await checkToolCall({ bound, activity, tool, input }));
  if (rejection) return { answer: rejection };
  const { effect = 'write', plan } = tool;
  const executor =
    typeof tool.executor === 'string' ? { type: tool.executor } : tool.executor?.(input as never);
  return {
    effect,
    ...getToolAttemptPolicy(tool),
    // A workflow reset may ask the model again. A call with other arguments then gets another key.
    key: computeDigest(firstRunId, call.id, tool.name, fingerprint),
    fingerprint,
    action: effect === 'read' ? undefined : computeAction(tool, input, context),
    repeatable: tool.repeatable || undefined,
    reconcile: (effect !== 'read' && tool.reconcile !== undefined) || undefined,
    hasResultHook: bound.hasHook('afterToolCall') || undefined,
    nonce: executor || tool.subagent ? undefined : randomBytes(16).toString('base64url'),
    executor,
    input:
      executor && !('text' in executor || 'agent' in executor) ? JSON.stringify(toJson(input)) : undefined,
    quick: tool.quick,
    concurrency: tool.concurrency,
    subagent: tool.subagent,
    resultPaging: (tool.subagent !== undefined && agent.resultPaging) || undefined,
    maxResultChars: tool.maxResultChars,
    gate: (await needsApproval(tool, input, context))
      ? await createApprovalPolicy(tool, input, context)
      : undefined,
    makesPlan:
      plan?.role === 'make'
        ? {
            tool: plan.carriedOutBy,
            lifetimeMs: getPlanLifetimeMs(plan.expiresIn),
            action: computeDigest(plan.carriedOutBy, input),
          }
        : undefined,
    usesPlan: plan?.role === 'carry-out' ? (input as { plan_id: string }).plan_id : undefined,
  };
}

async function createApprovalPolicy(tool: Tool, input: unknown, context: unknown): Promise<ApprovalPolicy> {
  const options = typeof tool.approval === 'object' ? tool.approval : {};
  const preview = await runHook('approval.preview', () => options.preview?.(input, { context }));
  return {
    preview:
      preview === undefined ? undefined : truncateText(redactScopedSecrets(String(preview)), PREVIEW_CHARS),
    roles: options.roles,
    approver: options.approver,
    timeoutMs: getApprovalTimeoutMs(tool),
    background: options.background || undefined,
  };
}

/** Calls with the same action are duplicates. */
export function computeAction(tool: Tool, input: unknown, context: unknown): string {
  return computeDigest(tool.name, tool.key ? tool.key(input, { context }) : input);
}
