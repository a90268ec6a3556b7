import { createRequestSender } from '../../src/activities/model/send-request';
import { BoundAgent } from '../../src/agents/resolve';
import { scriptedModel } from '../../src/testing/scripted-model';

const activity = { info: { workflowExecution: { workflowId: 'id', runId: 'run' } }, log: { error() {} } };

function sendRequest(hooks, observer) {
  const model = scriptedModel([{ text: 'secret', usage: { outputTokens: 7 } }]);
  const input = { bound: new BoundAgent({ name: 'agent', hooks }, {}), model };
  const request = { instructions: 'secret', messages: [{ role: 'user', text: 'Hello' }], tools: [] };
  const onText = jest.fn();
  const call = { signal: new AbortController().signal, onText };
  return {
    model,
    onText,
    reply: createRequestSender({}, input, { observer, activity })('step', request, call),
  };
}

afterEach(() => jest.useRealTimers());

test('telemetry sees only what the hooks have passed, and the usage of a blocked reply', async () => {
  const observed = [];
  const observeModelCall = async (invocation, next) => {
    observed.push(invocation.request, await next(invocation));
    return observed[1];
  };
  const hooks = {
    beforeModelCall: (request) => ({ ...request, instructions: '' }),
    afterModelCall: () => Promise.reject(new Error('secret')),
  };
  const { reply, onText } = sendRequest(hooks, { observeModelCall });
  await reply;
  expect(observed[1].usage.outputTokens).toBe(7);
  expect(JSON.stringify(observed)).not.toContain('secret');
  expect(onText).not.toHaveBeenCalled();
});

test('a hook that times out is aborted, and its request is not sent', async () => {
  jest.useFakeTimers();
  let hookSignal;
  const beforeModelCall = (_, { signal }) =>
    new Promise((resolve) => (hookSignal = signal).addEventListener('abort', () => resolve()));
  const { reply, model } = sendRequest({ beforeModelCall });
  await jest.advanceTimersByTimeAsync(10_001);
  expect((await reply).rejection.error).toEqual({
    code: 'hook_failed',
    message: 'The beforeModelCall hook failed. It did not finish within 10000 ms.',
  });
  expect(hookSignal.aborted).toBe(true);
  expect(model.requests).toEqual([]);
});
