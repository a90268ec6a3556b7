import type * as Sdk from 'openai';
import { type Connection, readEnv, getSharedClient } from './connection';
import { fetchModelResponse } from './limit-response';

export const OPENAI_URL = 'https://api.openai.com/v1';

export function getOpenAIClient({ baseURL, apiKey }: Connection): Sdk.OpenAI {
  return getSharedClient(
    ['openai', baseURL, apiKey],
    () => new (loadSdk().OpenAI)({ baseURL, apiKey, fetch: fetchModelResponse }),
  );
}

/** Returns a client for a non-OpenAI server. It omits the OpenAI account details in the environment. */
export function getCompatibleClient({ baseURL, apiKey }: Connection): Sdk.OpenAI {
  const customHeaders = readEnv('OPENAI_CUSTOM_HEADERS') ?? '';
  return getSharedClient(['openai-compatible', baseURL, apiKey, customHeaders], () => {
    const names = customHeaders.toLowerCase().match(/(?<=^\s*)[\w-]+(?=\s*:)/gm) ?? [];
    return new (loadSdk().OpenAI)({
      baseURL,
      fetch: fetchModelResponse,
      // The SDK requires a key. The `authorization` header below determines what is sent.
      apiKey: apiKey ?? 'unused',
      adminAPIKey: null,
      organization: null,
      project: null,
      defaultHeaders: {
        ...Object.fromEntries(names.map((name) => [name, null])),
        authorization: apiKey === undefined ? null : `Bearer ${apiKey}`,
      },
    });
  });
}

function loadSdk(): typeof Sdk {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- at first use; import() would load a second, ESM copy
  return require('openai') as typeof Sdk;
}
