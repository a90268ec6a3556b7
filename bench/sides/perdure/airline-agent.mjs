import { defineAgent, defineTool, ToolError } from 'perdure';
import { z } from 'zod';
import { AIRLINE_AGENT, readRecording } from '../../work/recording.mjs';

/** Its tools return the recorded results. `model` and `quick` are those of the benchmark's agent. */
export function createAirlineAgent({ model, quick }) {
  const { instructions, conversations } = readRecording();
  const calls = conversations
    .flatMap(({ messages }) => messages)
    .flatMap(({ tool_calls }) => tool_calls ?? []);
  const tools = [...new Set(calls.map((call) => call.function.name))].map((name) =>
    defineTool({
      name,
      description: `Use to ${name}.`,
      input: z.looseObject({}),
      effect: /^(book|update|cancel|send|transfer)_/.test(name) ? 'write' : 'read',
      maxResultChars: 10_000,
      run({ resultPath: [conversationIndex, messageIndex] }) {
        const { content } = conversations[conversationIndex].messages[messageIndex];
        if (content.startsWith('Error')) throw new ToolError('declined', content);
        return content;
      },
    }),
  );
  return defineAgent({
    name: AIRLINE_AGENT,
    model,
    instructions,
    tools,
    maxIterations: 40,
    ...(quick && { quick }),
  });
}
