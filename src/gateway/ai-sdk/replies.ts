// A reply is one assistant message: a turn, and the retries that continue it.
import type { Conversation, ConversationEvent, TurnStatus } from '../../sdk';
import type { RouteRequest } from '../route';

type ReadRequest = Pick<RouteRequest, 'caller' | 'signal'>;
type TurnEndEvent = ConversationEvent & { type: 'turn-end' };

export interface ReplyTurns {
  /** The id of the reply's first turn. */
  turnId: string;
  /** A retry that has been accepted, and may not be in the log yet. */
  retry?: { turnId: string; retryOf: string };
}

export interface ReplySummary {
  turnId: string;
  lastTurnId: string;
  /** Of the last turn. Absent while it is running. */
  status?: TurnStatus;
  userMessages: (ConversationEvent & { type: 'user-message' })[];
  /** The request ids of the messages that answered its questions. */
  answerIds: string[];
  /** `first`: a rewind started at this reply. `later`: at an earlier one. */
  dropped?: 'first' | 'later';
  /** If `dropped` is `first`: the reply that followed the rewind. */
  replacement?: ReplySummary;
}

/** `all` includes the replies that a rewind has dropped, and `live` does not. */
export interface ReplyList {
  all: ReplySummary[];
  live: ReplySummary[];
}

export async function listReplies(chat: Conversation, signal: AbortSignal): Promise<ReplyList> {
  const { all, live }: ReplyList = { all: [], live: [] };
  const liveIndexByTurnId = new Map<string, number>();
  let rewound: ReplySummary | undefined;
  for await (const event of chat.events({ wait: false, signal })) {
    const reply = live.at(-1);
    if (event.type === 'turn-start') {
      const { turnId, retryOf } = event;
      if (reply && retryOf) Object.assign(reply, { lastTurnId: turnId, status: undefined });
      else {
        const started = { turnId, lastTurnId: turnId, userMessages: [], answerIds: [] };
        all.push(started);
        live.push(started);
        if (rewound) rewound.replacement = started;
        rewound = undefined;
      }
      liveIndexByTurnId.set(turnId, live.length - 1);
    }
    if (event.type === 'rewind') {
      const index = liveIndexByTurnId.get(event.beforeTurn)!;
      if (rewound) rewound.dropped = 'later';
      // A rewind to a retry keeps the start of its reply.
      rewound = live[index]!.turnId === event.beforeTurn ? live[index] : undefined;
      for (const dropped of live.splice(rewound ? index : index + 1))
        dropped.dropped = dropped === rewound ? 'first' : 'later';
    }
    if (reply && event.type === 'user-message' && !event.author) reply.userMessages.push(event);
    if (reply && event.type === 'call-resumed' && event.requestId) reply.answerIds.push(event.requestId);
    if (reply && event.type === 'turn-end') reply.status = event.result.status;
  }
  return { all, live };
}

/** Returns the running reply, or else the last one. */
export async function findLatestReply(
  chat: Conversation,
  signal: AbortSignal,
): Promise<ReplyTurns | undefined> {
  const turnId = (await chat.status()).turn?.id;
  let retry: ReplyTurns['retry'];
  if (turnId !== undefined) {
    for await (const event of chat.turn(turnId).events({ signal })) {
      if (event.type !== 'turn-start' || !event.retryOf) return { turnId };
      retry = { turnId, retryOf: event.retryOf };
      break;
    }
  }
  const reply = (await listReplies(chat, signal)).live.at(-1);
  return reply && { turnId: reply.turnId, retry };
}

/** Returns the `call-suspended` events of the calls that were still pending when the call `resumedId` ended. */
async function listOpenSuspensions(
  chat: Conversation,
  resumedId: string,
  signal: AbortSignal,
): Promise<ConversationEvent[]> {
  const suspensions = new Map<string, ConversationEvent>();
  for await (const event of chat.events({ wait: false, signal })) {
    if (event.type === 'call-suspended') suspensions.set(event.call.id, event);
    if (event.type !== 'call-resumed') continue;
    suspensions.delete(event.id);
    if (event.id === resumedId) break;
  }
  return [...suspensions.values()];
}

/** Yields the events of each turn of a reply, and the resolutions that follow them. */
export async function* readReplyEvents(
  { caller, signal }: ReadRequest,
  chat: Conversation,
  { turnId: firstTurnId, retry }: ReplyTurns,
): AsyncGenerator<ConversationEvent> {
  for (let turnId: string | undefined = firstTurnId; turnId !== undefined;) {
    let turnEnd: TurnEndEvent | undefined;
    for await (const event of chat.turn(turnId).events({ signal })) {
      if (event.type === 'turn-end') turnEnd = event;
      yield event;
      // A message that answers a question starts a reply in mid-turn, which takes over the other pending calls.
      if (event.type === 'call-resumed' && event.requestId === turnId)
        yield* await listOpenSuspensions(chat, event.id, signal);
    }
    if (!turnEnd || (turnEnd.result.status !== 'failed' && !turnEnd.result.unknownOutcomes)) return;
    turnId = retry?.retryOf === turnEnd.turnId ? retry.turnId : undefined;
    for await (const event of caller.readRecordedEvents(chat, { after: turnEnd, signal })) {
      if (event.type === 'outcome-resolved') yield event;
      if (event.type !== 'turn-start') continue;
      if (event.retryOf) turnId = event.turnId;
      break;
    }
  }
}
