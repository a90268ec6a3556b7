import type { RuleFinding, LintedTool } from './finding';
import { splitWords } from './words';

const SYNONYMS = new Map(
  [
    ['get', 'fetch', 'read', 'retrieve', 'lookup', 'load'],
    ['search', 'find', 'query'],
    ['create', 'add', 'new'],
    ['update', 'edit', 'modify', 'change'],
    ['delete', 'remove'],
  ].flatMap((group) => group.map((word) => [word, group[0]] as const)),
);
const STOP_WORDS = new Set(['a', 'an', 'the', 'this', 'tool', 'info', 'data', 'details']);

/** Reports pairs of `tools` whose names or descriptions are equal after normalisation. */
export function* lintOverlap(tools: readonly LintedTool[]): Generator<RuleFinding> {
  const normalizedTools = tools.map((tool) => ({
    tool,
    name: normalizeText(tool.name),
    description: normalizeText(tool.description ?? ''),
  }));
  for (const [index, later] of normalizedTools.entries()) {
    for (const earlier of normalizedTools.slice(0, index)) {
      const shared = (['description', 'name'] as const).find(
        (part) => later[part] && later[part] === earlier[part],
      );
      // Two tools of one name are an error, which `findProblems` reports.
      if (!shared || later.tool.name === earlier.tool.name) continue;
      if (mentionsTool(later.tool, earlier.tool) || mentionsTool(earlier.tool, later.tool)) continue;
      yield {
        tool: later.tool.name,
        rule: 'overlapping-tools',
        message: `Its ${shared} means the same as that of ${earlier.tool.name}.`,
        remedy: `Merge the two, or say in its description when to use ${earlier.tool.name} instead.`,
      };
    }
  }
}

/** Keeps the word order: `celsius_to_kelvin` is not `kelvin_to_celsius`. */
function normalizeText(text: string): string {
  return splitWords(text)
    .filter((word) => !STOP_WORDS.has(word))
    .map((word) => SYNONYMS.get(word) ?? word)
    .join(' ');
}

function mentionsTool(tool: LintedTool, other: LintedTool): boolean {
  return tool.description?.split(/[^\w-]+/).includes(other.name) ?? false;
}
