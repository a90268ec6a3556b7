import type { WireJson } from './types';
import { rejectIf } from './wire';

const STRUCTURE = [
  'type',
  'properties',
  'required',
  'additionalProperties',
  'items',
  'anyOf',
  'enum',
  'const',
];
const COMMON = [...STRUCTURE, '$ref', '$defs', 'description', 'title', 'format', 'pattern', 'minItems'];
const ANTHROPIC_KEYWORDS = [...COMMON, 'default', 'allOf'];
const OPENAI_KEYWORDS = [
  ...COMMON,
  ...['maxItems', 'minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'],
];
const FORMATS = ['date-time', 'time', 'date', 'duration', 'email', 'hostname', 'ipv4', 'ipv6', 'uuid'];

function listNodes(schema: WireJson): WireJson[] {
  if (typeof schema !== 'object' || schema === null) return [];
  const children = [
    ...Object.values(schema.properties ?? {}),
    ...Object.values(schema.$defs ?? {}),
    ...(schema.anyOf ?? []),
    ...(schema.oneOf ?? []),
    ...(schema.allOf ?? []),
    schema.items,
  ];
  return [schema, ...children.flatMap(listNodes)];
}

function hasType(node: WireJson, type: string): boolean {
  return [node.type].flat().includes(type);
}

function getOptionalFields(node: WireJson): string[] {
  return Object.keys(node.properties ?? {}).filter((name) => !node.required?.includes(name));
}

function resolveReference(reference: string, root: WireJson): WireJson {
  return reference === '#' ? root : root.$defs?.[reference.replace('#/$defs/', '')];
}

function isRecursive(node: WireJson, root: WireJson, open: WireJson[]): boolean {
  if (open.includes(node)) return true;
  return listNodes({ ...node, $defs: undefined }).some(
    ({ $ref }) => $ref && isRecursive(resolveReference($ref, root), root, [...open, node]),
  );
}

function checkStrict(schema: WireJson, where: string, keywords: string[], formats: string[]): void {
  for (const node of listNodes(schema)) {
    const unknown = Object.keys(node).find((keyword) => !keywords.includes(keyword));
    rejectIf(unknown, `${where}: '${unknown}' is not permitted.`);
    rejectIf(
      !(node.type ?? node.anyOf ?? node.allOf ?? node.$ref),
      `${where}: schema must have a 'type' key.`,
    );
    rejectIf(
      hasType(node, 'object') && node.additionalProperties !== false,
      `${where}: 'additionalProperties' is required to be supplied and to be false.`,
    );
    rejectIf(
      node.format && !formats.includes(node.format),
      `${where}: '${node.format}' is not a valid format.`,
    );
    rejectIf(/\(\?<?[=!]/.test(node.pattern ?? ''), `${where}: regex lookaround is not supported.`);
    rejectIf(
      node.$ref && !resolveReference(node.$ref, schema),
      `${where}: reference ${node.$ref} was not found.`,
    );
  }
}

export function checkRoot(schema: WireJson, where: string): void {
  rejectIf(
    schema?.anyOf ?? schema?.oneOf ?? schema?.allOf,
    `${where}: does not support oneOf, allOf, or anyOf at the top level`,
  );
  rejectIf(schema?.type !== 'object', `${where}: schema must be of type 'object'`);
}

/** Anthropic's limits count over all the strict schemas of a request. */
export function checkAnthropicStrict(schemas: WireJson[]): void {
  for (const schema of schemas) {
    checkStrict(schema, 'Invalid schema', ANTHROPIC_KEYWORDS, [...FORMATS, 'uri']);
    rejectIf(isRecursive(schema, schema, []), 'Invalid schema: recursive schemas are not supported.');
  }
  const nodes = schemas.flatMap(listNodes);
  rejectIf(
    nodes.some((node) => node.minItems > 1),
    "Invalid schema: 'minItems' values other than 0 or 1 are not supported.",
  );
  rejectIf(
    nodes.flatMap(getOptionalFields).length > 24,
    'Schemas contain too many optional parameters (limit: 24).',
  );
  rejectIf(
    nodes.filter((node) => node.anyOf || Array.isArray(node.type)).length > 16,
    'Schemas contain too many parameters with union types (limit: 16).',
  );
}

export function checkOpenAISchema(schema: WireJson, strict: boolean, where: string): void {
  checkRoot(schema, where);
  rejectIf(!schema.properties, `${where}: object schema missing properties.`);
  for (const node of listNodes(schema)) {
    rejectIf(hasType(node, 'array') && !node.items, `${where}: array schema missing items.`);
    if (!strict) continue;
    const [missing] = getOptionalFields(node);
    rejectIf(missing, `${where}: 'required' must include every key in properties. Missing '${missing}'.`);
    rejectIf(node.$ref && Object.keys(node).length > 1, `${where}: $ref cannot have keywords.`);
  }
  if (strict) checkStrict(schema, where, OPENAI_KEYWORDS, FORMATS);
}
