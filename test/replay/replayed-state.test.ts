// Temporal's replay compares only the type and order of commands. These snapshots cover the data.
import { bundleWorkflowCode, DefaultLogger, Worker } from '@temporalio/worker';
import { createHash } from 'node:crypto';
import { stringify } from 'safe-stable-stringify';
import '../support/harness';
import { findPayloads, formatPayloadKeys } from './payload-keys';
import { readHistories, STORED_VERSIONS } from './stored-histories';

const MAX_STRING_LENGTH = 400;

let workflowBundle;
beforeAll(async () => {
  workflowBundle = await bundleWorkflowCode({
    workflowsPath: require.resolve('../../dist/workflows/bundle.js'),
    workflowInterceptorModules: [require.resolve('./capture-interceptors.js')],
    logger: new DefaultLogger('ERROR'),
  });
}, 120_000);

/** Replays on today's workflow code. Returns, by history name, the log lines and the commands. */
async function captureReplays(histories) {
  const captures = new Map();
  const getRunId = ({ history }) =>
    history.events[0].workflowExecutionStartedEventAttributes.originalExecutionRunId;
  for (const stored of histories)
    captures.set(getRunId(stored), { name: stored.name, logLines: [], commands: [] });

  function recordActivation({ runId }, logPages, commands) {
    const capture = captures.get(runId);
    capture.commands.push(...commands);
    for (const { from, segment, entries } of JSON.parse(logPages)) {
      // Entries that this run moved into a segment keep their lines.
      if (segment) capture.logLines[from] ??= `${from} segment ${stringify(segment)}`;
      for (const [offset, { time, ...entry }] of entries.entries())
        capture.logLines[from + offset] = `${from + offset} ${stringify(entry, digestLongString)}`;
    }
  }

  const sinks = { capture: { recordActivation: { fn: recordActivation, callDuringReplay: true } } };
  for await (const { error } of Worker.runReplayHistories({ workflowBundle, sinks }, histories))
    if (error) throw error;
  return new Map(captures.values().map((capture) => [capture.name, capture]));
}

function digestLongString(_key, value) {
  if (typeof value !== 'string' || value.length <= MAX_STRING_LENGTH) return value;
  return `<${value.length} characters, sha256 ${createHash('sha256').update(value).digest('hex').slice(0, 16)}>`;
}

/** Activity inputs share one protobuf field, so their task `kind` tells them apart. */
const appendTaskKind = ({ field, value }) => ({
  field: value?.kind ? `${field} (${value.kind})` : field,
  value,
});

describe.each(STORED_VERSIONS)('the histories of %s', (version) => {
  const histories = readHistories(version);
  let captures;
  beforeAll(async () => {
    captures = await captureReplays(histories);
  });

  test.each(histories.map(({ name }) => name))('%s replays to the same log', (name) => {
    const { logLines, commands } = captures.get(name);
    expect(commands).not.toEqual([]);
    expect(logLines.filter(Boolean).join('\n')).toMatchSnapshot();
  });

  test('replay to commands whose payloads have the same keys', () => {
    const payloads = [...captures.values()].flatMap(({ commands }) =>
      commands.flatMap((command) => findPayloads(command)),
    );
    expect(formatPayloadKeys(payloads.map(appendTaskKind))).toMatchSnapshot();
  });
});
