import type { RuleFinding, LintedTool } from './finding';

const USAGE_GUIDANCE =
  /\b(when|whenever|if|unless|before|after|once|instead of)\b|\b(use[ds]?|useful|call)\b[^.]*\b(to|for|first|only)\b/i;
// `USAGE_GUIDANCE` matches only English, so its rule skips descriptions with other letters.
const NON_ENGLISH_LETTER = /(?![a-z])\p{L}/iu;

export function* lintTool(tool: LintedTool): Generator<RuleFinding> {
  const description = tool.description?.trim();
  if (!description) {
    yield {
      tool: tool.name,
      rule: 'missing-description',
      message: 'The tool has no description.',
      remedy: 'Add a `description` that says what it does and when to use it.',
    };
  } else if (!USAGE_GUIDANCE.test(description) && !NON_ENGLISH_LETTER.test(description)) {
    yield {
      tool: tool.name,
      rule: 'no-usage-guidance',
      message: 'The description does not say when to use the tool.',
      remedy: 'Add a sentence such as "Use when the customer asks about one order."',
    };
  }

  if (!tool.output) {
    yield {
      tool: tool.name,
      rule: 'missing-output',
      message: 'Whatever the tool returns reaches the model unchecked.',
      remedy: 'Add an `output` schema: it checks the result and drops the fields that it does not name.',
    };
  }

  // An explicit `approval: false` also disables the rule.
  const hasApprovalPolicy = 'approval' in tool || 'plan' in tool;
  if ((tool.effect ?? 'write') === 'write' && !hasApprovalPolicy) {
    yield {
      tool: tool.name,
      rule: 'ungated-write',
      message: `The model can run this write tool unconfirmed${tool.effect ? '' : ' (`effect` defaults to write)'}.`,
      remedy: "Set `approval`, make it a planned pair, or declare `effect: 'read'` if it changes nothing.",
    };
  }
}
