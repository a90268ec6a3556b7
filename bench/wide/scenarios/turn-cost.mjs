import { PLAIN, SHORT } from '../../work/script.mjs';
import { startMeteredServer } from '../../harness/metered-server.mjs';
import { startStream } from '../read-stream.mjs';

export const description = "history, and actions by the server's own `action` metric, for one turn";

export async function measure({ setUp }) {
  const fixture = await setUp({ startServer: startMeteredServer, warmup: 0 });
  const chat = fixture.createChat();
  await fixture.send(chat, PLAIN);
  const withChatId = (turn) => async () => (await turn(), chat.id);
  const turns = {
    'run, no tool': async () => (await fixture.run(PLAIN)).id,
    'run, short': async () => (await fixture.run(SHORT)).id,
    'run, short, 3 s a model call': async () => (await fixture.run({ ...SHORT, modelMs: 3_000 })).id,
    'send, no tool': withChatId(() => fixture.send(chat, PLAIN)),
    'send, short': withChatId(() => fixture.send(chat, SHORT)),
    'send, streamed for 2 s to a reader': withChatId(async () => (await startStream(chat))()),
  };

  const figures = {};
  let actions = await fixture.server.countActions();
  for (const [name, turn] of Object.entries(turns)) {
    const chatHistory = await fixture.measureHistory(chat.id);
    const id = await turn();
    const [actionsBefore, before] = [actions, id === chat.id ? chatHistory : { events: 0, kb: 0 }];
    actions = await fixture.server.countActions();
    const after = await fixture.measureHistory(id);
    figures[`${name}: events`] = after.events - before.events;
    figures[`${name}: KB`] = after.kb - before.kb;
    figures[`${name}: actions`] = actions - actionsBefore;
  }
  return figures;
}
