import { connect } from 'perdure/client';
import { getVersions } from '../../harness/versions.mjs';
import { AGENT, TASK_QUEUE } from '../../work/agent.mjs';
import { AIRLINE_AGENT } from '../../work/recording.mjs';

export const versions = getVersions(import.meta.url, '@temporalio/worker', 'openai');

export async function connectSide({ address, redisUrl }) {
  const client = await connect({ address, redisUrl, taskQueue: TASK_QUEUE });
  return {
    temporal: client.temporal,
    run: async (id, message) => getText(await client.run(AGENT, message, { id })),
    /** Streams if given `onText`. */
    async chat(id, message, onText) {
      const turn = await client.conversation(AGENT, id).send(message, { stream: Boolean(onText) });
      if (onText)
        for await (const event of turn.events()) if (event.type === 'text-delta') onText(event.text);
      return getText(await turn.result());
    },
    async replayTurns(id, turns) {
      const chat = client.conversation(AIRLINE_AGENT, id);
      for (const { message, answer } of turns) {
        const text = getText(await (await chat.send(message)).result());
        if (text !== answer) throw new Error(`Expected the answer "${answer}", received "${text}".`);
      }
      await chat.close();
    },
  };
}

export function getText({ status, text, error }) {
  if (status !== 'completed') throw new Error(`The turn ended as ${status}: ${error?.message}`);
  return text;
}
