import path from 'node:path';

/** What this repository's npm scripts run by default. The published package does not have it. */
export const ERP_EXAMPLE = {
  module: path.join(__dirname, '../../examples/erp/agents.ts'),
  agent: 'support',
};
