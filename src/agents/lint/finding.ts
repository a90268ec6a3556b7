export type LintRule =
  | 'missing-description'
  | 'no-usage-guidance'
  | 'missing-output'
  | 'ungated-write'
  | 'overlapping-tools'
  | 'undescribed-field'
  | 'unbounded-number'
  | 'enum-like-string'
  | 'unlisted-tools';

/** A non-fatal design issue: the agent runs, but a model is more likely to misuse the tool. */
export interface Finding {
  agent: string;
  tool?: string;
  /** A path in the tool's input, such as `lines[].quantity`. */
  field?: string;
  rule: LintRule;
  message: string;
  remedy: string;
}

/** What a rule reports. `lintAgents` adds the agent. */
export type RuleFinding = Omit<Finding, 'agent'>;

/** The parts of a tool that the rules read. From JavaScript, a description may be missing. */
export interface LintedTool {
  name: string;
  description?: string;
  effect?: string;
  output?: unknown;
}
