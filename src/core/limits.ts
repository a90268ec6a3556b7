/**
 * Temporal refuses a payload over 2 MiB and a workflow task over 4 MiB. The limits on what a
 * conversation holds add up to less than one payload, so that it can always roll over.
 */
export const LIMITS = {
  /** Leaves room for the ids of subagents and segments within the 255 of Temporal's SQL stores. */
  idBytes: 150,
  requestIdChars: 128,
  contextBytes: 500_000,
  /** One message, and also all queued messages together. */
  messageBytes: 1_000_000,
  queuedMessages: 100,
  /** A start's message, context and history together. */
  startBytes: 1_800_000,
  /** One model reply, an imported history, or an agent's instructions with its tool schemas. */
  recordBytes: 1_500_000,
  resultChars: 250_000,
  /** The UTF-8 text of one result that `resultPaging` stores. */
  storedResultBytes: 20 * 1024 * 1024,
  openApprovals: 100,
  /** Background calls, and separately plans and reminders, that wait between turns. */
  heldBytes: 100_000,
  /** At this many, a conversation runs only `read` tools until some are resolved. */
  unknownOutcomes: 1_000,
  reminders: 100,
  /** The `data` of a resolution or a completion. */
  resolutionBytes: 250_000,
  recentRequests: 1_000,
  pageBytes: 1_000_000,
  /** In one message or result, and also in one request to a model. */
  files: 20,
  fileBytes: 20 * 1024 * 1024,
  filePartBytes: 1_000_000,
  subagentDepth: 3,
  /** For all external JSON. Much deeper values overflow the stack during serialization. */
  jsonDepth: 100,
} as const;

export function countJsonBytes(value: unknown): number {
  return new TextEncoder().encode(JSON.stringify(value)).length;
}
