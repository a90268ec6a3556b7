import { userInfo } from 'node:os';
import { Argument, InvalidArgumentError, Option, type Command } from 'commander';
import type { Verdict } from '../core/approvals';
import type { Json, JsonObject } from '../core/json';

/** Required, unless a script supplies `defaultModule`. */
export function createModuleArgument(defaultModule?: string): Argument {
  const argument = new Argument(
    '<module>',
    'a .ts, .js or .mjs file whose default export is an array of agents',
  );
  return defaultModule ? argument.argOptional().default(defaultModule) : argument;
}

export function createContextOption(description: string): Option {
  return new Option('--context <json>', description).argParser(parseJsonObject);
}

export function createJsonOption(): Option {
  return new Option('--json', 'print one JSON document');
}

export function createConversationArgument(): Argument {
  return new Argument('<conversation>', "the conversation's id");
}

export interface DeciderOptions {
  by?: string;
  role?: string[];
}

export function addDeciderOptions(command: Command): Command {
  return command
    .option('--by <name>', 'who decides, for the record (default: your login name)')
    .option(
      '--role <role>',
      'a role that the decider has; repeat it for more',
      (role, roles: string[] = []) => [...roles, role],
    );
}

export function getDecider({ by, role }: DeciderOptions): Pick<Verdict, 'by' | 'roles'> {
  return { by: by ?? userInfo().username, roles: role };
}

export function addFilterOptions(command: Command, limit: number): Command {
  return command
    .option('--agent <name>', "only this agent's conversations")
    .option('--tenant <tenant>', "only this tenant's")
    .option('--user <user>', "only this user's")
    .option('--limit <count>', 'the maximum number of items', parseCount, limit)
    .option('--cursor <cursor>', 'continue a list that was longer than --limit');
}

export function parseCount(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('Expected an integer of 1 or more.');
  return Number(text);
}

export function parsePort(text: string): number {
  const port = Number(text);
  if (!/^\d+$/.test(text) || port > 65_535)
    throw new InvalidArgumentError('Expected a number from 0 to 65535.');
  return port;
}

function parseJson(text: string, remedy: string): Json {
  try {
    return JSON.parse(text) as Json;
  } catch (error) {
    throw new InvalidArgumentError(`${(error as Error).message}. ${remedy}`);
  }
}

function parseJsonObject(text: string): JsonObject {
  const remedy = `Expected a JSON object, such as '{"tenant":"acme"}'.`;
  const value = parseJson(text, remedy);
  if (typeof value !== 'object' || value === null || Array.isArray(value))
    throw new InvalidArgumentError(remedy);
  return value;
}
