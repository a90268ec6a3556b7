// What the mock model answers. It keeps no state, so every request must contain the transcript.
import { createRecordedReply } from './recording.mjs';
import { createAnswerTokens, createContext, createQuestion, readScript, createRecord } from './script.mjs';

const PAGE_CHARS = 1_000;

/** `{ script, calls }` or `{ script, tokens }`, for a request of the Responses API. */
export function createReply({ input, tools = [] }) {
  if (tools.length === 0) return { script: {}, tokens: ['A summary of the earlier conversation.'] };
  const questionIndex = input.findLastIndex(
    (item) => item.role === 'user' && /<(script|recording) /.test(getText(item.content)),
  );
  if (questionIndex < 0) return { script: {}, tokens: ['The question is missing.'] };

  const question = getText(input[questionIndex].content);
  const script = readScript(question);
  const results = input
    .slice(questionIndex)
    .filter(({ type }) => type === 'function_call_output')
    .map(({ output }) => getText(output));
  if (!script) return { script: {}, ...createRecordedReply(question, results) };
  if (script.paged && results.length > 0) return createPagingReply(script, results);
  if (script.subagents) return createSubagentReply(script, tools[0].name, results);
  // Counted from the last result, because a summary may have replaced the first ones.
  const done = Number(/\[record \w+-(\d+)\]/.exec(results.at(-1))?.[1] ?? 0);
  const finished = done >= script.rounds * script.callsPerRound;

  const requestError = findRequestError(script, { question, results, done, finished });
  if (script.fileBytes && countFileBytes(input[questionIndex].content) !== script.fileBytes)
    return { script, tokens: ['The file is incomplete.'] };
  if (requestError) return { script, tokens: [requestError] };
  if (finished) return { script, tokens: createAnswerTokens(script) };
  const lookUpTools = tools.filter(({ name }) => name !== 'read_result');
  const calls = Array.from({ length: script.callsPerRound }, (_, index) => {
    const number = done + index + 1;
    const key = `${script.id}-${number}`;
    const input = { key, bytes: script.resultBytes, delayMs: script.toolMs };
    return { id: key, name: lookUpTools[number % lookUpTools.length].name, arguments: JSON.stringify(input) };
  });
  return { script, calls };
}

/** Hands the rest of the script to each subagent, and answers if all of them have. */
function createSubagentReply({ subagents, ...script }, name, results) {
  const tasks = Array.from({ length: subagents }, (_, index) => ({ ...script, id: `${script.id}x${index}` }));
  if (results.length > 0) {
    const failed = tasks.findIndex(
      (task, index) => !results[index]?.includes(createAnswerTokens(task)[0].trim()),
    );
    return {
      script,
      tokens: failed < 0 ? createAnswerTokens(script) : [`A subagent failed: ${results[failed]}`],
    };
  }
  const calls = tasks.map((task) => ({
    id: task.id,
    name,
    arguments: JSON.stringify({ message: createQuestion(task).message }),
  }));
  return { script, calls };
}

/** After a truncated result, reads its end and searches all of it, then checks both pages. */
function createPagingReply(script, [truncatedResult, ...pages]) {
  const record = createRecord(`${script.id}-1`, script.resultBytes);
  if (pages.length > 0) {
    const isCorrect = pages[0].includes(record.slice(-PAGE_CHARS)) && pages[1].includes('"matches":[]');
    return { script, tokens: isCorrect ? createAnswerTokens(script) : [`Unexpected pages: ${pages}`] };
  }
  const resultId = /"result_id":"([^"]+)"/.exec(truncatedResult)?.[1];
  const calls = [{ offset: record.length - PAGE_CHARS }, { search: 'no such text' }].map((input, index) => ({
    id: `${script.id}-page-${index}`,
    name: 'read_result',
    arguments: JSON.stringify({ result_id: resultId, ...input }),
  }));
  return { script, calls };
}

function countFileBytes(content) {
  const url = content.find?.(({ type }) => type === 'input_file')?.file_data ?? '';
  return Buffer.byteLength(url.slice(url.indexOf(',') + 1), 'base64');
}

/** Reads each result when it is new, and all of them again at the end. */
function findRequestError(script, { question, results, done, finished }) {
  if (results.length !== done && !script.summarised) return `Got ${results.length} results, not ${done}.`;
  if (done === 0 && results.length > 0) return `A tool failed: ${results.at(-1).slice(0, 300)}`;
  if (finished && !question.includes(createContext(script))) return 'The context is incomplete.';
  const read = finished ? results : results.slice(-script.callsPerRound);
  const getKey = (index) => `${script.id}-${done - read.length + index + 1}`;
  const wrong = read.find(
    (result, index) => !result.includes(createRecord(getKey(index), script.resultBytes)),
  );
  return wrong === undefined ? undefined : `A result is wrong: ${wrong.slice(0, 300)}`;
}

function getText(content) {
  return typeof content === 'string' ? content : content.map(({ text }) => text).join('');
}
