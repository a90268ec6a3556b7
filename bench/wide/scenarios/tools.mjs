import { SHORT } from '../../work/script.mjs';

export const description = 'a short turn of an agent with many tools';
export const usualSize = 20;
export const unit = 'tools';

export async function measure({ size, setUp }) {
  const fixture = await setUp({ agent: { toolCount: size } });
  return fixture.measureTurn(SHORT);
}
