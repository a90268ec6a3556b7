import { SHORT } from '../../work/script.mjs';

export const description = 'a short turn with a large message';
export const usualSize = 50;
export const unit = 'KB';

export async function measure({ size, setUp }) {
  const fixture = await setUp();
  return fixture.measureTurn({ ...SHORT, contextBytes: size * 1_000 });
}
