import { runRepeatedly } from '../../harness/timing.mjs';
import { sum } from '../../libraries/index.mjs';
import { SHORT } from '../../work/script.mjs';

export const description = 'short turns in one conversation, with no context window';
export const usualSize = 10;
export const unit = 'turns';

export async function measure({ size, setUp }) {
  const fixture = await setUp();
  const chat = fixture.createChat();
  const times = await runRepeatedly(size, () => fixture.send(chat, SHORT));
  return { 'All turns, ms': sum(times), 'History, KB': (await fixture.measureHistory(chat.id)).kb };
}
