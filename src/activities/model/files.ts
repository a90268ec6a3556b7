import { getModelName } from '../../agents/resolve';
import type { IndexedMessage } from '../../core/log';
import { selectFiles } from '../../core/request/files';
import type { RequestContent } from '../../core/request/build';
import type { RequestRecord } from '../../core/request/types';
import { ModelError, type Model } from '../../providers/contract';
import type { TaskContext } from '../context';

/** Loads the files of one request. A user's new file of a type that `model` cannot accept is a `bad_request` error. */
export async function loadFiles(
  messages: readonly IndexedMessage[],
  model: Model,
  { cache, activity }: TaskContext,
): Promise<Pick<RequestContent, 'indexedMessages' | 'files'> & Pick<RequestRecord, 'fileTypes'>> {
  const { fileTypes } = model.settings;
  const { indexedMessages, files, unsupported } = selectFiles(messages, fileTypes);
  const rejected = unsupported.find(({ isNewInput }) => isNewInput)?.file;
  if (rejected)
    throw new ModelError(
      'bad_request',
      `${getModelName(model)} cannot take "${rejected.name}" (${rejected.mediaType}). Use another model, or add the type to its fileTypes if it can.`,
    );
  const contents = await Promise.all(
    files.map(async (file) => [file, await cache.getFile(activity, file)] as const),
  );
  return {
    indexedMessages,
    files: new Map(contents),
    fileTypes: unsupported.length > 0 ? fileTypes : undefined,
  };
}
