import type * as AiSdk from 'ai' with { 'resolution-mode': 'import' };
import { PerdureError } from '../core/errors';

export type { AiSdk };

/** A language model in the current version of the provider specification. */
export type LanguageModel = ReturnType<typeof AiSdk.wrapLanguageModel>;
export type CallOptions = Parameters<LanguageModel['doStream']>[0];
export type PromptMessage = CallOptions['prompt'][number];
export type StreamPart =
  Awaited<ReturnType<LanguageModel['doStream']>>['stream'] extends ReadableStream<infer Part> ? Part : never;

/** Loads the optional peer dependency. `purpose` names what needs it, for the error message. */
export function loadAiSdk(purpose: string): typeof AiSdk {
  try {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- optional, so loaded at first use
    return require('ai') as typeof AiSdk;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'MODULE_NOT_FOUND') throw error;
    throw new PerdureError('invalid_settings', `${purpose} needs the package "ai". Run: npm install ai`);
  }
}
