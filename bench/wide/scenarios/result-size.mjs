import { SHORT } from '../../work/script.mjs';

export const description = 'a short turn with six large results';
export const usualSize = 20;
export const unit = 'KB';

export async function measure({ size, setUp }) {
  const fixture = await setUp({ agent: { tool: { maxResultChars: 250_000 } } });
  return fixture.measureTurn({ ...SHORT, resultBytes: size * 1_000 });
}
