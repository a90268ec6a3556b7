import { execFileSync } from 'node:child_process';
import { runRepeatedly, measureMs } from '../../harness/timing.mjs';
import { median } from '../../libraries/index.mjs';
import { PLAIN } from '../../work/script.mjs';
import { runPerdureCommand } from '../command.mjs';

export const description = 'from the start of a process';

export async function measure({ setUp }) {
  const getMedianMs = async (action) => median(await runRepeatedly(9, () => measureMs(action)));
  const nodeMs = await getMedianMs(() => execFileSync(process.execPath, ['--eval', '']));
  const helpMs = await getMedianMs(() => runPerdureCommand(['--help']));
  const fixture = await setUp({ workerCount: 0, warmup: 0 });
  return {
    'Node alone, ms': nodeMs,
    'perdure --help, ms': helpMs,
    'Worker ready, ms': await measureMs(fixture.addWorker),
    'Then its first answer, ms': (await fixture.run(PLAIN)).ms,
  };
}
