// In a process of its own, since Temporal's bundler does not load under Jest.
const { bundleWorkflowCode, DefaultLogger } = require('@temporalio/worker');
const { writeFileSync } = require('node:fs');

const workflowsPath = require.resolve('./parent-workflows.ts');
bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') }).then(({ code }) =>
  writeFileSync(process.argv[2], code),
);
