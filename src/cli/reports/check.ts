import type { AnyAgent } from '../../agents/agent';
import { lintAgents } from '../../agents/lint';
import { lintTool } from '../../agents/lint/tool-rules';
import { findProblems } from '../../agents/problems';
import { BoundAgent } from '../../agents/resolve';
import { isSchema, validateValue } from '../../agents/standard-schema';
import { Connections, getStaticSources } from '../../agents/tool-source';
import type { JsonObject } from '../../core/json';
import { print } from '../terminal';

const STYLES = { error: 'red', warning: 'yellow', advice: 'cyan' } as const;

export interface CheckFinding {
  severity: keyof typeof STYLES;
  rule: string;
  agent: string;
  tool?: string;
  field?: string;
  message: string;
  remedy?: string;
}

export async function checkAgents(agents: AnyAgent[], context?: JsonObject): Promise<CheckFinding[]> {
  const resolvedAgents = context
    ? await Promise.all(agents.map((agent) => resolveAgentOptions(agent, context)))
    : agents;
  const problems = findProblems(resolvedAgents).map(({ kind, ...problem }): CheckFinding => ({
    severity: kind === 'credentials' ? 'warning' : 'error',
    rule: kind,
    ...problem,
  }));
  // The lint rules assume a valid definition, so malformed agents are skipped.
  const malformed = new Set(problems.filter(({ rule }) => rule === 'definition').map(({ agent }) => agent));
  const validAgents = resolvedAgents.filter(({ name }) => typeof name === 'string' && !malformed.has(name));
  const advice = lintAgents(validAgents).map((finding): CheckFinding => ({ severity: 'advice', ...finding }));
  return [...problems, ...(await Promise.all(validAgents.map(checkServers))).flat(), ...advice];
}

/**
 * Connects to the agent's MCP servers. Reports only `ungated-write` advice: the user cannot edit the tools.
 */
async function checkServers(agent: AnyAgent): Promise<CheckFinding[]> {
  const sources = getStaticSources(agent);
  if (sources.length === 0) return [];
  const findings: CheckFinding[] = [];
  const connections = new Connections((severity, message) => {
    if (severity !== 'debug') findings.push({ severity, rule: 'mcp', agent: agent.name, message });
  });
  const tools = await connections.expand(sources).finally(() => connections.close());
  const approvalFindings = tools
    .flatMap((tool) => [...lintTool(tool)])
    .filter(({ rule }) => rule === 'ungated-write');
  const remedy = 'Set `writes: { approval: true }` on its server, or give the tool an `effect` in `tools`.';
  return findings.concat(
    approvalFindings.map((finding) => ({ severity: 'advice', agent: agent.name, ...finding, remedy })),
  );
}

async function resolveAgentOptions(agent: AnyAgent, context: JsonObject): Promise<AnyAgent> {
  const parsed = isSchema(agent.context) ? await validateValue(agent.context, context) : { value: context };
  if (parsed.issues) return agent;
  const bound = new BoundAgent(agent, parsed.value);
  return { ...agent, tools: bound.getTools(), budget: bound.getBudget() };
}

export function printCheckReport(agents: AnyAgent[], findings: CheckFinding[]): void {
  for (const { severity, rule, agent, tool, field, message, remedy } of findings) {
    print(`${severity}: ${[agent, tool, field].filter(Boolean).join(' › ')} (${rule})`, STYLES[severity]);
    print(`  ${[message, remedy].filter(Boolean).join(' ')}\n`);
  }
  const countFindings = (severity: string): number =>
    findings.filter((finding) => finding.severity === severity).length;
  const totals = `errors: ${countFindings('error')}, warnings: ${countFindings('warning')}, advice: ${countFindings('advice')}`;
  print(
    `Checked ${agents.map((agent) => agent.name).join(', ')}: ${findings.length ? totals : 'nothing to report'}.`,
  );
}
