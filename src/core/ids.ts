/** Every segment of a conversation has an id that starts with this. */
export function getSegmentIdPrefix(conversationId: string): string {
  return `${conversationId}/segment/`;
}

/** Returns the conversation id in the id of a segment or a sweeper, or `undefined` for any other id. */
export function parseSegmentOwnerId(id: string): string | undefined {
  return /^(.+)\/segment\/[^/]+$/s.exec(id)?.[1];
}

/** `isDescendant` excludes it: a sweeper is deleted only after its objects. */
export function getSweeperId(conversationId: string): string {
  return `${getSegmentIdPrefix(conversationId)}sweeper`;
}

export function createSubagentId(conversationId: string, uuid: string): string {
  return `${conversationId}/agent/${uuid.slice(-12)}`;
}

/** The `result_id` of the answer of subagent `childId`. */
export function getAnswerId(childId: string): string {
  return `answer_${childId.slice(-12)}`;
}

/** Returns the id of the subagent whose answer `resultId` names, or `undefined` for any other result. */
export function parseAnswerId(conversationId: string, resultId: string): string | undefined {
  return /^answer_[\da-f]{12}$/.test(resultId) ? createSubagentId(conversationId, resultId) : undefined;
}

/** For a subagent: the ids of its parent and of each conversation above that. */
export function listAncestorIds(workflowId: string): string[] {
  const parentId = /^(.+)\/agent\/[\da-f]{12}$/.exec(workflowId)?.[1];
  return parentId === undefined ? [] : [parentId, ...listAncestorIds(parentId)];
}

export function getExternalWorkflowId(conversationId: string, idempotencyKey: string): string {
  return `${conversationId}/call/${idempotencyKey}`;
}

export function getOutcomeWorkflowId(conversationId: string, outcomeId: string): string {
  return `${conversationId}/outcome/${outcomeId}`;
}

export function createHookId(uuid: string): string {
  return `hook_${uuid.replaceAll('-', '')}`;
}

export function isHookId(id: string): boolean {
  return /^hook_[\da-f]{32}$/.test(id);
}

export function getHookWorkflowId(conversationId: string, hookId: string): string {
  return `${conversationId}/hook/${hookId}`;
}

/** For the id of an outcome workflow or a hook workflow. */
export function parseItemWorkflowId(workflowId: string): { conversationId: string; itemId: string } {
  const [, conversationId = workflowId, itemId = ''] =
    /^(.+)\/(?:outcome|hook)\/(.+)$/s.exec(workflowId) ?? [];
  return { conversationId, itemId };
}

/** Whether the id is that of a segment, an outcome or hook workflow or a subagent of the conversation, at any depth. */
export function isDescendant(conversationId: string, workflowId: string): boolean {
  const rest = workflowId.startsWith(`${conversationId}/`) ? workflowId.slice(conversationId.length) : '-';
  return /^(\/agent\/[\da-f]{12})*(\/segment\/[\da-f-]{36}|\/outcome\/[\dA-Za-z]{22}|\/hook\/hook_[\da-f]{32})?$/.test(
    rest,
  );
}

/** The address of a workflow's current run in the Temporal UI at `uiUrl`. */
export function buildWorkflowUrl(uiUrl: string, namespace: string, workflowId: string): string {
  return `${uiUrl.replace(/\/$/, '')}/namespaces/${encodeURIComponent(namespace)}/workflows/${encodeURIComponent(workflowId)}`;
}
