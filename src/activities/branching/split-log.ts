// Reads a log for a rewind or a fork: finds a turn's start, and what happened from there on.
import type { LogExtent, LogSplit } from '../../core/branching';
import { PerdureError } from '../../core/errors';
import { maskDroppedEntries, type Effect, type Entry } from '../../core/log';
import type { LogReader } from '../../storage/log-reader';

/** These keep the result within one payload, and the model's note short. */
const MAX_EFFECTS = 10_000;
const MAX_SUMMARIES = 50;

export interface SplitOptions extends LogExtent {
  /** A turn's id, or a log index. */
  at: string | number;
  /** A log index at or before `at`. */
  searchFrom: number;
  /** Finds the effects of a turn whose end does not list them. */
  findEffects(turnEntries: Entry[]): Promise<Effect[]>;
}

/** Returns null if a rewind to turn `at` has dropped it. Reads the log before `searchFrom` only for an older summary. */
export async function splitLog(reader: LogReader, options: SplitOptions): Promise<LogSplit | null> {
  const { at, searchFrom, length, dropped = [] } = options;
  const split: LogSplit = {
    index: typeof at === 'number' ? at : Infinity,
    turnCount: 0,
    effects: [],
    approvalIds: [],
  };
  const effects = new Map<string, Effect>();
  let [index, isRewound, hasSummary] = [searchFrom, false, false];
  let turnEntries: Entry[] = [];
  let joinedTurnId: string | undefined;
  for await (const page of reader.readPages(searchFrom, length)) {
    const livePage = maskDroppedEntries(page, index, dropped);
    for (const [offset, entry] of livePage.entries()) {
      const stored = page[offset]!;
      if (entry.type === 'turn-start' && entry.turnId === at) split.index = Math.min(split.index, index);
      if (stored.type === 'rewind' && stored.beforeTurn === at) isRewound = true;
      if (entry.type === 'turn-end' && entry.requestIds.includes(at as string))
        joinedTurnId = entry.requestIds[0];
      if (index++ < split.index) continue;
      turnEntries.push(stored);
      if (entry.type === 'compaction') hasSummary = true;
      if (entry.type === 'handoff') split.activeAgent ??= entry.from;
      if (entry.type === 'approval-requested' && entry.approval.background)
        split.approvalIds.push(entry.approval.id);
      // The effects of a turn that an earlier rewind dropped count too.
      if (stored.type !== 'turn-end') continue;
      split.turnCount++;
      for (const effect of stored.effects ?? (await options.findEffects(turnEntries)))
        effects.set(effect.action, {
          ...effect,
          summary: effect.summary ?? effects.get(effect.action)?.summary,
        });
      turnEntries = [];
    }
  }
  if (split.index === Infinity) {
    if (isRewound) return null;
    throw createTurnError(at as string, joinedTurnId);
  }
  split.effects = limitEffects([...effects.values()]);
  if (hasSummary) split.windowFrom = await findWindowStart(reader, split.index, dropped);
  return split;
}

function createTurnError(turnId: string, joinedTurnId: string | undefined): PerdureError {
  return new PerdureError(
    'invalid_input',
    joinedTurnId === undefined
      ? `"beforeTurn" is "${turnId}", which is no turn of the transcript. Pass the id of a turn that no rewind has dropped.`
      : `"beforeTurn" is "${turnId}", a message that joined turn "${joinedTurnId}". Pass that turn's id.`,
  );
}

function limitEffects(effects: Effect[]): Effect[] {
  if (effects.length > MAX_EFFECTS)
    throw new PerdureError(
      'too_large',
      `${effects.length} writes follow that turn, and at most ${MAX_EFFECTS} can be guarded. Pass a later turn as "beforeTurn".`,
    );
  return effects.map((effect, index) =>
    index < effects.length - MAX_SUMMARIES ? { action: effect.action } : effect,
  );
}

async function findWindowStart(
  reader: LogReader,
  end: number,
  dropped: LogExtent['dropped'],
): Promise<number> {
  let [index, windowFrom] = [0, 0];
  for await (const page of reader.readPages(0, end)) {
    const summary = maskDroppedEntries(page, index, dropped).findLast((entry) => entry.type === 'compaction');
    windowFrom = summary?.keepFrom ?? windowFrom;
    index += page.length;
  }
  return windowFrom;
}
