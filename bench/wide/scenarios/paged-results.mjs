import { getText } from '../../sides/perdure/client.mjs';
import { AGENT } from '../../work/agent.mjs';
import { createQuestion, PLAIN } from '../../work/script.mjs';
import { CALL_COUNT, connectInterfaces, measureInterfaces } from '../interfaces.mjs';

export const description = 'a turn that stores a large result, reads its end and searches all of it';
export const usualSize = 500;
export const unit = 'KB';

export async function measure({ size, setUp }) {
  const fixture = await setUp({ workerModule: 'wide/feature-worker.mjs', agent: { resultPaging: true } });
  const { client, http, runCli } = await connectInterfaces(fixture);
  const shape = { ...PLAIN, rounds: 1, resultBytes: size * 1_000, paged: 1 };
  const questions = Array.from({ length: CALL_COUNT }, () => createQuestion(shape));
  return measureInterfaces(
    'Turn',
    {
      library: (index) => client.run(AGENT, questions[index].message),
      HTTP: (index) => http.run(questions[index].message),
      CLI: (index) => runCli('run', AGENT, questions[index].message),
    },
    (result, index) => questions[index].check(getText(result)),
  );
}
