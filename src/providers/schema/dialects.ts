import type { Json } from '../../core/json';

/** What one vendor's strict mode accepts. */
export interface Dialect {
  maxNameLength: number;
  /** Optional fields must then be sent as required and nullable. */
  requiresEveryField: boolean;
  allowsRecursion: boolean;
  /** Whether structured output can be requested without strict mode. */
  hasLenientOutput: boolean;
  /** Whether a constraint may stay a keyword. The others are only described. */
  supportsKeyword(keyword: string, value: Json): boolean;
  perSchema: { properties: number; depth: number; enumValues: number };
  perRequest: { tools: number; optionals: number; unions: number };
}

const FORMATS: readonly Json[] = [
  'date-time',
  'time',
  'date',
  'duration',
  'email',
  'hostname',
  'ipv4',
  'ipv6',
  'uuid',
];

const OPENAI_BOUNDS = [
  'minimum',
  'maximum',
  'exclusiveMinimum',
  'exclusiveMaximum',
  'multipleOf',
  'minItems',
  'maxItems',
];

/** Grammar compilers reject lookaround, backreferences, word boundaries, Unicode classes and large counts. */
const COMPLEX_PATTERN = /\(\?[^:]|\\[1-9bBkpP]|\{\d*,?\d{3,}/;

function isSimplePattern(value: Json): boolean {
  return typeof value === 'string' && !COMPLEX_PATTERN.test(value);
}

export const ANTHROPIC_DIALECT: Dialect = {
  maxNameLength: 128,
  requiresEveryField: false,
  allowsRecursion: false,
  hasLenientOutput: false,
  supportsKeyword: (keyword, value) =>
    keyword === 'default' ||
    (keyword === 'format' && (FORMATS.includes(value) || value === 'uri')) ||
    (keyword === 'pattern' && isSimplePattern(value)) ||
    (keyword === 'minItems' && (value === 0 || value === 1)),
  perSchema: { properties: Infinity, depth: Infinity, enumValues: Infinity },
  perRequest: { tools: 20, optionals: 24, unions: 16 },
};

export const OPENAI_DIALECT: Dialect = {
  maxNameLength: 64,
  requiresEveryField: true,
  allowsRecursion: true,
  hasLenientOutput: true,
  supportsKeyword: (keyword, value) =>
    OPENAI_BOUNDS.includes(keyword) ||
    (keyword === 'format' && FORMATS.includes(value)) ||
    (keyword === 'pattern' && isSimplePattern(value)),
  perSchema: { properties: 5000, depth: 10, enumValues: 1000 },
  perRequest: { tools: Infinity, optionals: Infinity, unions: Infinity },
};
