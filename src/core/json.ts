export type Json = string | number | boolean | null | Json[] | JsonObject;

export interface JsonObject {
  [key: string]: Json | undefined;
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The only key of the placeholder that a workflow gets for a payload that it cannot decode. */
export const UNREADABLE = 'perdure.unreadable';

export function isUnreadable(value: unknown): boolean {
  return isObject(value) && UNREADABLE in value;
}

/** The type of a value after JSON serialization and parsing. */
export type AsJson<Value> = [Json] extends [Value]
  ? Json
  : Value extends Date | bigint
    ? string
    : Value extends ReadonlySet<infer Item>
      ? AsJson<Item>[]
      : Value extends ReadonlyMap<unknown, infer Item>
        ? Record<string, AsJson<Item>>
        : Value extends object
          ? { [Key in keyof Value]: AsJson<Value[Key]> }
          : Value;
