import { SHORT } from '../../work/script.mjs';

export const description =
  "a short turn with a stdio MCP server's tools; `tools` has the same with local ones";
export const usualSize = 20;
export const unit = 'tools';

export async function measure({ size, setUp }) {
  const fixture = await setUp({ workerModule: 'wide/feature-worker.mjs', agent: { mcpTools: size } });
  return fixture.measureTurn(SHORT);
}
