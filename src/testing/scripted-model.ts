import { z } from 'zod';
import { checkSettings } from '../agents/schema';
import type { Json } from '../core/json';
import { anyValue, createOptionsSchema, optionalString } from '../core/options-schema';
import { createEmptyUsage, type Usage } from '../core/usage';
import type { Model, ModelRequest, ModelSettings, ReplyPart } from '../providers/contract';

/** A string is a plain answer. */
export type ScriptedReply =
  | string
  | {
      text?: string;
      calls?: { name: string; args?: Json }[];
      /** The answer of an agent whose `output` schema is an object. */
      output?: Json;
      usage?: Partial<Usage>;
    };

export type Script =
  readonly ScriptedReply[] | ((request: ModelRequest) => ScriptedReply | Promise<ScriptedReply>);

export interface ScriptedModel extends Model {
  /** Every request that it received, in order. */
  readonly requests: ModelRequest[];
}

const REPLY_SCHEMA = createOptionsSchema({
  text: optionalString,
  calls: z.array(createOptionsSchema({ name: z.string(), args: anyValue })).optional(),
  output: anyValue,
  usage: createOptionsSchema(
    Object.fromEntries(
      [...Object.keys(createEmptyUsage()), 'cost'].map((key) => [key, z.number().optional()]),
    ),
  ).optional(),
});

/** Creates a model that returns the replies of a list in order, or a function's result. It calls no provider. */
export function scriptedModel(script: Script, settings: ModelSettings = {}): ScriptedModel {
  const requests: ModelRequest[] = [];
  return {
    provider: 'scripted',
    id: 'scripted',
    settings: { retry: { maximumAttempts: 1 }, price: { input: 0, output: 0 }, ...settings },
    canForceTools: true,
    requests,
    problems: () => [],
    async generate(originalRequest, call) {
      // Messages can be the workflow sandbox's own objects, whose prototypes fail a strict comparison.
      const request = {
        ...originalRequest,
        ...(JSON.parse(JSON.stringify(originalRequest)) as Partial<ModelRequest>),
      };
      const requestCount = requests.push(request);
      const next = typeof script === 'function' ? await script(request) : script[requestCount - 1];
      if (next === undefined) throw new Error(`The script has no reply number ${requestCount}. Add one.`);
      if (typeof next !== 'string') checkSettings(`reply ${requestCount} of the script`, REPLY_SCHEMA, next);
      const { output, calls = [], usage, ...reply } = typeof next === 'string' ? { text: next } : next;
      const text = output === undefined ? reply.text : JSON.stringify(output);
      const content: ReplyPart[] = calls.map(({ name, args = {} }) => ({
        type: 'tool-call',
        name,
        arguments: JSON.stringify(args),
      }));
      if (text) {
        content.unshift({ type: 'text', text });
        call.onText(text);
      }
      return {
        content,
        stop: 'complete',
        vendorStop: 'scripted',
        usage: { ...createEmptyUsage(), ...usage },
      };
    },
  };
}
