import { randomBytes } from 'node:crypto';
import { measureMs } from '../../harness/timing.mjs';
import { SHORT } from '../../work/script.mjs';

export const description = 'a short turn with a PDF, which goes to the model at each of its 3 steps';
export const usualSize = 1;
export const unit = 'MB';

export async function measure({ size, setUp }) {
  const { createChat, send, measureHistory } = await setUp();
  const data = Buffer.concat([Buffer.from('%PDF-1.7\n'), randomBytes(size * 1e6)]);
  const chat = createChat();
  const ms = await send(
    chat,
    { ...SHORT, fileBytes: data.length },
    { files: [{ name: 'invoice.pdf', data }] },
  );
  const [file] = (await chat.transcript())[0].files;
  const readMs = await measureMs(async () => {
    if (!data.equals(await chat.readFile(file))) throw new Error('The file came back changed.');
  });
  return {
    'Storing and turn, ms': ms,
    'Reading it back, ms': readMs,
    'History with the stored file, KB': (await measureHistory(chat.id)).kb,
  };
}
