import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { Session } from 'node:inspector/promises';

/** Profiles this process's JavaScript threads. The returned function writes the files and names them. */
export async function startProfiler() {
  const session = new Session();
  session.connect();
  const threads = { main: (method) => session.post(method) };
  // The SDK creates the workflow threads, so they can only be reached through the inspector.
  session.on('NodeWorker.attachedToWorker', ({ params: { sessionId } }) => {
    threads[`workflow-${Object.keys(threads).length}`] = (method) => postToThread(session, sessionId, method);
  });
  await session.post('NodeWorker.enable', { waitForDebuggerOnStart: false });
  await new Promise(setImmediate);
  for (const post of Object.values(threads)) {
    await post('Profiler.enable');
    await post('Profiler.start');
  }

  return async (filePrefix) => {
    const files = [];
    for (const [name, post] of Object.entries(threads)) {
      files.push(`${filePrefix}-${name}.cpuprofile`);
      await writeFile(files.at(-1), JSON.stringify((await post('Profiler.stop')).profile));
    }
    session.disconnect();
    return files;
  };
}

async function postToThread(session, sessionId, method) {
  const reply = once(session, 'NodeWorker.receivedMessageFromWorker');
  const message = JSON.stringify({ id: 1, method });
  await session.post('NodeWorker.sendMessageToWorker', { sessionId, message });
  const [{ params }] = await reply;
  return JSON.parse(params.message).result;
}
