import { getToolResults, waitForApprovals, waitUntil } from '../support/harness';

const APPROVAL = { approved: true, by: 'ops-1', roles: ['finance'] };
const PDF = Buffer.from('%PDF-1.7\nInvoice 7\n');
const LONG_MESSAGE = 'Read. '.repeat(5_000);
export const TOOL_INPUT = { order: 7 };

/** The model's script. A lowercase message lists steps, and a step its tool calls: "look,pay refund". */
export function getModelReply(request, { isUpgraded }) {
  if (request.system.includes('running summary')) return { text: 'A summary.' };
  const message = request.userTexts.at(-1);
  const step = /^[a-z_, ]+$/.test(message) && message.split(' ')[request.step];
  if (step === 'stall') return isUpgraded ? { text: 'Done' } : { text: 'Partial', fault: 'stall' };
  if (step === 'fail') return isUpgraded ? { text: 'Done' } : { error: { status: 401 } };
  if (!step) return { text: 'Done' };
  const argsByTool = {
    agent: { message: 'look refund' },
    commit: { plan_id: request.results[0]?.data?.plan_id },
  };
  return { calls: step.split(',').map((name) => ({ name, args: argsByTool[name] ?? TOOL_INPUT })) };
}

const startTurn = (chat, message, options) => chat.send(message, { requestId: 'open', ...options });
const runTurn = async (chat, message, options) => (await chat.send(message, options)).result();
const approveCall = async (chat) => chat.decide((await waitForApprovals(chat))[0].id, APPROVAL);
const waitForEffect = (readEffects, effect) => waitUntil(() => readEffects().includes(effect));

async function expectOpenTurnCompletes(chat, counts) {
  expect(await chat.turn('open').result()).toMatchObject({ status: 'completed', text: 'Done', ...counts });
}

/**
 * The states in which a conversation is left open. `open` runs on the release and `resume` after the upgrade.
 * `transcript` and `effects` are what the whole conversation must hold in the end.
 * `hasRunningTask` marks a state that cannot roll over, because an activity or a subagent is running.
 * `scheduleActivity` makes the release schedule an activity whose first attempt runs on today's worker.
 */
export const createScenarios = ({ isGraceful }) => [
  {
    name: 'idle',
    open: ({ chat }) => runTurn(chat, 'look,pay'),
    transcript: ['user: look,pay', 'calls: look,pay', 'look: look result', 'pay: pay result', 'text: Done'],
    effects: ['release look', 'release pay'],
  },
  {
    name: 'in a model call',
    hasRunningTask: true,
    async open({ chat, getRequests }) {
      await startTurn(chat, 'pay stall', { stream: true });
      await waitUntil(() => getRequests().some(({ results }) => results.length === 1));
    },
    resume: ({ chat }) => expectOpenTurnCompletes(chat, { iterations: 2, toolCalls: 1 }),
    transcript: ['user: pay stall', 'calls: pay', 'pay: pay result', 'text: Done'],
    effects: ['release pay'],
  },
  {
    name: 'in a read',
    hasRunningTask: true,
    async open({ chat, readEffects }) {
      await startTurn(chat, 'slow_read');
      await waitForEffect(readEffects, 'release slow_read');
    },
    resume: ({ chat }) => expectOpenTurnCompletes(chat, { iterations: 2, toolCalls: 1 }),
    transcript: ['user: slow_read', 'calls: slow_read', 'slow_read: slow result', 'text: Done'],
    effects: ['release slow_read', 'current slow_read'],
  },
  {
    name: 'in an approved idempotent call',
    hasRunningTask: true,
    async open({ chat, readEffects }) {
      await startTurn(chat, 'slow_upsert');
      await approveCall(chat);
      await waitForEffect(readEffects, 'release slow_upsert');
    },
    async resume({ chat, readLedger }) {
      await expectOpenTurnCompletes(chat, { iterations: 2, toolCalls: 1 });
      const [first, retry] = readLedger();
      expect(retry.idempotencyKey).toBe(first.idempotencyKey);
    },
    transcript: ['user: slow_upsert', 'calls: slow_upsert', 'slow_upsert: slow result', 'text: Done'],
    effects: ['release slow_upsert', 'current slow_upsert'],
  },
  {
    name: 'in a write',
    hasRunningTask: true,
    async open({ chat, readEffects }) {
      await startTurn(chat, 'slow_write');
      await waitForEffect(readEffects, 'release slow_write');
    },
    async resume({ chat, readLedger }) {
      await expectOpenTurnCompletes(chat, { iterations: 2, toolCalls: 1 });
      const expectedOutcomes = isGraceful ? [] : [{ id: readLedger()[0].idempotencyKey, tool: 'slow_write' }];
      expect((await chat.status()).unknownOutcomes).toMatchObject(expectedOutcomes);
    },
    transcript: [
      'user: slow_write',
      'calls: slow_write',
      isGraceful ? 'slow_write: slow result' : 'slow_write: error outcome_unknown',
      'text: Done',
    ],
    effects: ['release slow_write'],
  },
  {
    name: 'with an approved write that is scheduled and not started',
    async open({ chat }) {
      await startTurn(chat, 'refund');
      await waitForApprovals(chat);
    },
    scheduleActivity: ({ chat }) => approveCall(chat),
    resume: ({ chat }) => expectOpenTurnCompletes(chat, { iterations: 2, toolCalls: 1 }),
    transcript: ['user: refund', 'calls: refund', 'refund: refund result', 'text: Done'],
    effects: ['current refund'],
  },
  {
    name: 'awaiting an approval, with a queued message',
    async open({ chat }) {
      await startTurn(chat, 'look,look,refund');
      await waitForApprovals(chat);
      await waitUntil(async () => getToolResults(await chat.transcript()).length === 2);
      await chat.send('pay', { requestId: 'queued' });
    },
    async resume({ chat, readLedger }) {
      const [{ id }] = await chat.approvals();
      await expect(chat.decide(id, { ...APPROVAL, roles: [] })).rejects.toThrow(/finance/);
      await chat.decide(id, APPROVAL);
      await expectOpenTurnCompletes(chat, { iterations: 2, toolCalls: 3 });
      expect((await chat.turn('queued').result()).status).toBe('completed');
      expect(readLedger()[2].idempotencyKey).toBe(id);
      expect(await chat.approvalRecord()).toMatchObject([
        { id, preview: 'Order 7', decision: { outcome: 'approved', by: 'ops-1' } },
      ]);
    },
    transcript: [
      'user: look,look,refund',
      'calls: look,look,refund',
      'look: look result',
      'look: look result',
      'refund: refund result',
      'text: Done',
      'user: pay',
      'calls: pay',
      'pay: pay result',
      'text: Done',
    ],
    effects: ['release look', 'release look', 'current refund', 'current pay'],
  },
  {
    name: 'awaiting a background approval',
    open: ({ chat }) => runTurn(chat, 'credit'),
    async resume({ chat, readEffects }) {
      await approveCall(chat);
      await waitForEffect(readEffects, 'current credit');
      // The conversation is also idle between the effect and the turn that reports it.
      await waitUntil(async () => (await chat.transcript()).some(({ note }) => note));
      await waitUntil(async () => (await chat.status()).state === 'idle');
    },
    transcript: [
      'user: credit',
      'calls: credit',
      expect.stringMatching(/^credit: .*awaiting_approval/),
      'text: Done',
      expect.stringMatching(/^note: .*credit result/s),
      'text: Done',
    ],
    effects: ['current credit'],
  },
  {
    name: 'awaiting an approval in a subagent',
    hasRunningTask: true,
    async open({ chat, readLedger, rollOver }) {
      await startTurn(chat, 'agent');
      await waitForApprovals(chat);
      await rollOver(readLedger()[0].conversationId);
    },
    async resume({ chat }) {
      await approveCall(chat);
      await expectOpenTurnCompletes(chat, { iterations: 2, toolCalls: 3 });
      expect(await chat.approvals()).toEqual([]);
    },
    transcript: ['user: agent', 'calls: agent', 'agent: Done', 'text: Done'],
    effects: ['release look', 'current refund'],
  },
  {
    name: 'with an unknown outcome',
    async open({ chat }) {
      await startTurn(chat, 'crash refund crash');
      await waitForApprovals(chat);
    },
    async resume({ chat, readLedger }) {
      await approveCall(chat);
      await expectOpenTurnCompletes(chat, { iterations: 4 });
      const [{ idempotencyKey }] = readLedger();
      expect((await chat.status()).unknownOutcomes).toMatchObject([{ id: idempotencyKey, tool: 'crash' }]);
      await runTurn(chat, 'crash');
      await chat.dismiss(idempotencyKey);
      expect((await chat.status()).unknownOutcomes).toEqual([]);
      await runTurn(chat, 'crash');
    },
    transcript: [
      'user: crash refund crash',
      'calls: crash',
      'crash: error outcome_unknown',
      'calls: refund',
      'refund: refund result',
      'calls: crash',
      'crash: error duplicate_call',
      'text: Done',
      'user: crash',
      'calls: crash',
      'crash: error duplicate_call',
      'text: Done',
      expect.stringMatching(/^note: .*dismissed/),
      'user: crash',
      'calls: crash',
      'crash: error outcome_unknown',
      'text: Done',
    ],
    effects: ['release crash', 'current refund', 'current crash'],
  },
  {
    name: 'with a plan',
    open: ({ chat }) => runTurn(chat, 'plan'),
    resume: ({ chat }) => runTurn(chat, 'commit'),
    transcript: [
      'user: plan',
      'calls: plan',
      expect.stringMatching(/^plan: .*"preview":\{"order":7\}/),
      'text: Done',
      'user: commit',
      'calls: commit',
      'commit: commit result',
      'text: Done',
    ],
    effects: ['current commit'],
  },
  {
    name: 'with a log that is larger than a rollover carries inline',
    hasSegments: true,
    open: ({ chat }) => runTurn(chat, 'page,page,page'),
    transcript: [
      'user: page,page,page',
      'calls: page,page,page',
      ...Array(3).fill('page: 90000 characters'),
      'text: Done',
    ],
    effects: Array(3).fill('release page'),
  },
  {
    name: 'with a file',
    open: ({ chat }) => runTurn(chat, 'Read it', { files: [{ name: 'invoice.pdf', data: PDF }] }),
    async resume({ chat, getRequests }) {
      const { files } = (await chat.transcript()).find((message) => message.files);
      expect((await chat.readFile(files[0])).toString()).toBe(PDF.toString());
      await runTurn(chat, 'Read it again');
      expect(getRequests().at(-1).raw).toContain(PDF.toString('base64'));
    },
    transcript: ['user: Read it', 'text: Done', 'user: Read it again', 'text: Done'],
    effects: [],
  },
  {
    name: 'compacted',
    agent: 'compacting',
    isCompacted: true,
    async open({ chat }) {
      for (let index = 0; index < 3; index++) await runTurn(chat, LONG_MESSAGE);
    },
    transcript: Array(3).fill(['user: 30000 characters', 'text: Done']).flat(),
    effects: [],
  },
];
