// The output of `read_result`. Its keys are what the model reads.
import type { StoredResult } from '../../../storage/results';

const CONTEXT_CHARS_BEFORE = 200;
const CONTEXT_CHARS_AFTER = 400;
const SEARCH_WINDOW_CHARS = 100_000;

interface Excerpt {
  offset: number;
  content: string;
}

interface Match {
  offset: number;
  context_offset: number;
  context: string;
}

/** `next_offset` is null at the end of the text. */
export async function readPage(
  result: StoredResult,
  offset: number,
  limit: number,
): Promise<Excerpt & { next_offset: number | null }> {
  const excerpt = await readExcerpt(result, offset, offset + limit);
  const end = excerpt.offset + excerpt.content.length;
  return { ...excerpt, next_offset: end < result.manifest.length ? end : null };
}

/**
 * Returns the matches from `offset` whose contexts fit in `limit` characters, and at least one if there is any.
 * `next_offset` is the offset of the first match that was omitted, or null.
 */
export async function searchPage(
  result: StoredResult,
  search: string,
  offset: number,
  limit: number,
): Promise<{ matches: Match[]; next_offset: number | null }> {
  const matches: Match[] = [];
  let chars = 0;
  for await (const index of findMatches(result, search, offset)) {
    const excerpt = await readExcerpt(
      result,
      Math.max(0, index - CONTEXT_CHARS_BEFORE),
      index + search.length + CONTEXT_CHARS_AFTER,
    );
    chars += excerpt.content.length;
    if (chars > limit && matches.length > 0) return { matches, next_offset: index };
    matches.push({ offset: index, context_offset: excerpt.offset, context: excerpt.content });
  }
  return { matches, next_offset: null };
}

/** Yields the offsets of non-overlapping occurrences of `search`. */
async function* findMatches(result: StoredResult, search: string, offset: number): AsyncGenerator<number> {
  for (let start = offset; start < result.manifest.length;) {
    const window = await result.readRange(start, start + SEARCH_WINDOW_CHARS + search.length - 1);
    const index = window.indexOf(search);
    if (index >= 0) yield start + index;
    start += index >= 0 ? index + search.length : SEARCH_WINDOW_CHARS;
  }
}

/** A bound inside a surrogate pair moves to the pair's start, unless the excerpt would then be empty. */
async function readExcerpt(result: StoredResult, start: number, end: number): Promise<Excerpt> {
  const base = Math.max(0, start - 1);
  const text = await result.readRange(base, end + 1);
  const alignIndex = (index: number): number =>
    (text.codePointAt(index - 1) ?? 0) > 0xffff ? index - 1 : index;
  const from = alignIndex(start - base);
  const to = alignIndex(end - base);
  return { offset: base + from, content: text.slice(from, to > from ? to : from + 2) };
}
