// One tool for each kind of suspended call, for worker-process.js.
const { defineQuestionTool, defineReminderTool, defineTool, defineWorkflowTool } = require('perdure');
const { z } = require('zod');

/** `version` 2 changes the schemas and the workflow type, and version 3 removes every tool. */
module.exports = function createTools({ version = 1, taskQueue, recordEffect }) {
  const input = z.object(version === 1 ? {} : { express: z.boolean().default(false) });
  const common = { description: 'Use to wait.', input, output: z.string().max(100 * version) };
  const createCallbackTool = (name, background) =>
    defineTool({
      ...common,
      name,
      run(_, { callbackToken, defer }) {
        recordEffect(`${name} ${callbackToken}`);
        return defer({ background });
      },
    });
  const workflowType = version === 1 ? 'waitForDelivery' : 'waitForExpressDelivery';
  const tools = [
    createCallbackTool('callback', false),
    createCallbackTool('background', true),
    defineTool({ ...common, name: 'client', executor: 'client' }),
    defineQuestionTool(),
    defineReminderTool(),
    defineWorkflowTool({ ...common, name: 'workflow', workflowType, taskQueue: `${taskQueue}-orders` }),
  ];
  return version === 3 ? [] : tools;
};
