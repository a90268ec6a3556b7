import type { FileInput } from '../core/messages';

const FILES = Symbol.for('perdure.files');

export interface WithFiles<Data> {
  data: Data;
  [FILES]: readonly FileInput[];
}

/** Return this from a tool's `run` to send the model images or PDFs in addition to `data`. */
export function withFiles<Data>(data: Data, files: readonly FileInput[]): WithFiles<Data> {
  return { data, [FILES]: files };
}

export function splitFiles(returned: unknown): { data: unknown; files?: readonly FileInput[] } {
  const files = (returned as Partial<WithFiles<unknown>> | undefined)?.[FILES];
  return files ? { data: (returned as WithFiles<unknown>).data, files } : { data: returned };
}
