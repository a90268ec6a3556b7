import { condition, defineSignal, setHandler } from '@temporalio/workflow';
import { WorkflowStream } from '@temporalio/workflow-streams/workflow';
import { READER_DONE } from './stream-names.mjs';

/** A stream ends with its workflow, so the workflow waits until the reader has the last batch. */
export async function hostStream(answer) {
  new WorkflowStream();
  let readerDone = false;
  setHandler(defineSignal(READER_DONE), () => void (readerDone = true));
  const text = await answer();
  await condition(() => readerDone);
  return text;
}
