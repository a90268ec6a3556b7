import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { Command } from 'commander';
import { buildWorkflowUrl } from '../../core/ids';
import { EXIT_CODES } from '../exit-codes';
import { print } from '../terminal';

const QUESTION = 'What is the status of order #123 and invoice #456?';

/** `npm start`: a server, a worker and one question, in one command. */
export function createDemoCommand(example: { module: string; agent: string }): Command {
  return new Command('start')
    .description('ask the example agent one question, with nothing else running')
    .argument('[message]', 'the question, in quotes', QUESTION)
    .action((message: string) => runDemo(example.module, example.agent, message));
}

async function runDemo(file: string, agent: string, message: string): Promise<void> {
  const { loadModule } = await import('../../runtime/load-module.js');
  const { withServer } = await import('../with-server.js');
  const { withWorker } = await import('../with-worker.js');
  const { runTurn } = await import('../live/run-turn.js');
  const { startLocalConsole } = await import('../local-console.js');
  const { LOCAL_OWNER, scopedId } = await import('../../gateway/ids.js');
  const module = await loadModule(file);

  // Free ports and a separate data file and task queue avoid conflicts with a running `perdure dev`.
  await withServer({ dataFileName: 'demo.db' }, async ({ target, uiUrl }) => {
    const settings = { ...target, taskQueue: 'perdure-demo' };
    const runTurnAndPrintLink = async (): Promise<void> => {
      print(`\n> ${message}\n`, 'bold');
      // The local operator is the owner, so the console shows the conversation as their own.
      const publicId = `run-${randomUUID()}`;
      const id = scopedId(LOCAL_OWNER, publicId);
      await runTurn(agent, message, { id, context: LOCAL_OWNER }, settings);
      if (process.exitCode === EXIT_CODES.stopped) return;
      const listAgents = (): string[] => module.agents.map(({ name }) => name);
      const server = await startLocalConsole({ settings, listAgents, port: 0, temporalUiUrl: uiUrl });
      try {
        if (server) print(`\nIn the console: ${server.url}#/conversation?id=${publicId}`);
        if (uiUrl) print(`In the Temporal UI: ${buildWorkflowUrl(uiUrl, target.namespace!, id)}`);
        if (process.stdin.isTTY && process.stdout.isTTY)
          await waitForKeyPress('The links work until you press a key.');
      } finally {
        await server?.stop();
      }
    };
    await withWorker(module, settings, runTurnAndPrintLink);
  });
}

async function waitForKeyPress(prompt: string): Promise<void> {
  process.stdin.setRawMode(true);
  print(prompt, 'dim');
  await once(process.stdin, 'data');
  process.stdin.setRawMode(false).pause();
}
