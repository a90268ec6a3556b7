// The stored names of the workflow that deletes a conversation's objects from the blob store.
export const SWEEPER_WORKFLOW = 'conversationSweeper';
/** The rest of the memo key is the generation, since no codec encodes a key. The value is the store's URL. */
export const GENERATION_MEMO_PREFIX = 'perdureBlobStore.';
/** Present once the sweeper has found no conversation. No object may be written until it is removed. */
export const EXPIRING_MEMO = 'perdureExpiring';
/** Asks the sweeper to remove `EXPIRING_MEMO`. It is ignored once the deletion has started. */
export const RENEW_SIGNAL = 'perdure.renew';
