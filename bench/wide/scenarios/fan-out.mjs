import { SHORT } from '../../work/script.mjs';

export const description = 'one reply with many calls of 5 KB';
export const usualSize = 20;
export const unit = 'calls';

export async function measure({ size, setUp }) {
  const fixture = await setUp();
  return fixture.measureTurn({ ...SHORT, rounds: 1, callsPerRound: size, resultBytes: 5_000 });
}
