import type { AnyAgent } from '../agent';
import { toJsonSchema } from '../schema';
import type { Schema } from '../standard-schema';
import type { Tool } from '../tool';
import { isToolSource } from '../tool-source';
import { lintField } from './field-rules';
import { listFields, type Field } from './fields';
import type { RuleFinding, Finding } from './finding';
import { lintOverlap } from './overlap';
import { lintTool } from './tool-rules';

export type { Finding, LintRule } from './finding';

/** Returns findings on tool design. `findProblems` reports the errors that would fail at run time. */
export function lintAgents(agents: readonly AnyAgent[]): Finding[] {
  return agents.flatMap((agent) =>
    [...lintAgent(agent)].map((finding) => ({ agent: agent.name, ...finding })),
  );
}

function* lintAgent({ tools = [] }: AnyAgent): Generator<RuleFinding> {
  if (typeof tools === 'function') {
    yield {
      rule: 'unlisted-tools',
      message: 'Its tools are a function of the context, so they were not checked.',
      remedy: 'Give `perdure check` a `--context` that this agent accepts.',
    };
    return;
  }
  const ownTools = tools.filter((tool): tool is Tool => !isToolSource(tool));
  for (const tool of ownTools) {
    yield* lintTool(tool);
    for (const field of getInputFields(tool.input)) {
      for (const finding of lintField(field)) yield { tool: tool.name, ...finding };
    }
  }
  yield* lintOverlap(ownTools);
}

function getInputFields(input: Schema): Field[] {
  try {
    return listFields(toJsonSchema(input));
  } catch {
    // A schema that has no JSON form is an error, which `findProblems` reports.
    return [];
  }
}
