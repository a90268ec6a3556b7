// The ids of the AI SDK's UI messages.
const REPLY_PREFIX = 'reply-';
const USER_MESSAGE_PREFIX = 'user-';

/** A turn and its retries are one assistant message, whose id is the same in the history and in every stream. */
export const toReplyId = (turnId: string): string => REPLY_PREFIX + turnId;
export const toUserMessageId = (cursor: string): string => USER_MESSAGE_PREFIX + cursor;
export const isHistoryMessageId = (id: string): boolean => id.startsWith(USER_MESSAGE_PREFIX);
export const toTurnId = (replyId: string): string => replyId.slice(REPLY_PREFIX.length);
