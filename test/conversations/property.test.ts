import fc from 'fast-check';
import { call, delay, expectRunsReplay, fetchRuns, setUp, tool, waitUntil } from '../support/harness';

const action = fc.oneof(
  {
    weight: 5,
    arbitrary: fc.record({
      send: fc.nat(7),
      whenBusy: fc.constantFrom('queue', 'queue', 'steer', 'interrupt', 'reject'),
    }),
  },
  { weight: 1, arbitrary: fc.constant({ stop: true }) },
  { weight: 3, arbitrary: fc.record({ approve: fc.boolean() }) },
  { weight: 3, arbitrary: fc.record({ waitMs: fc.nat(150) }) },
);

const expected =
  (...codes) =>
  (error) => {
    if (!codes.includes(error.code)) throw error;
  };

test('under sends, duplicates, stops, decisions and rollovers, each message gets one turn and each call one result', async () => {
  const effects = [];
  const write = (_, { idempotencyKey }) => effects.push(idempotencyKey);
  const tools = [
    tool('look', () => delay(10), { quick: true }),
    tool('pay', write, { effect: 'write' }),
    tool('refund', write, { effect: 'write', approval: true }),
    tool('credit', write, { effect: 'write', approval: { background: true } }),
  ];
  const script = (seen) => {
    const n = Number(/^m(\d)$/.exec(seen.userTexts.at(-1))?.[1] ?? 0);
    const calls = tools.filter((_, index) => ((n * 2 + 1) >> index) & 1).map(({ name }) => call(name, { n }));
    return seen.step === 0 ? { thinking: 'Hm.', calls } : { text: 'Done' };
  };
  const { client, id: prefix } = await setUp(script, { tools, workerOptions: { rolloverEvents: 25 } });
  let [count, rollovers] = [0, 0];

  const property = fc.property(fc.array(action, { minLength: 12, maxLength: 24 }), async (actions) => {
    const id = `${prefix}-${count++}`;
    const chat = client.conversation('agent', id);
    const accepted = new Map();
    const send = (n, whenBusy) =>
      chat
        .send(`m${n}`, { requestId: `r${n}`, whenBusy })
        .then((turn) => accepted.set(turn.id, [...(accepted.get(turn.id) ?? []), turn]));
    const decide = async (approved) => {
      const [pending] = await chat.approvals();
      if (pending)
        await chat.decide(pending.id, { approved, by: 'ops' }).catch(expected('approval_not_pending'));
    };
    await send(0);
    const racing = [];
    for (const step of actions) {
      if ('waitMs' in step) await delay(step.waitMs);
      else if ('send' in step) racing.push(send(step.send, step.whenBusy).catch(expected('busy')));
      else racing.push(step.stop ? chat.stop() : decide(step.approve));
      if (racing.length > 4) await racing.shift();
    }
    await Promise.all(racing);
    // Every queued turn continues as new several times, and each run takes at least 1 s.
    await waitUntil(async () => {
      await decide(true);
      const status = await chat.status();
      return status.state === 'idle' && status.approvals.length === 0;
    }, 120_000);
    await chat.close();

    const events = [];
    for await (const event of chat.events()) events.push(event);
    const of = (type) => events.filter((event) => event.type === type);
    const ids = [...accepted.keys()].sort();
    expect(
      of('user-message')
        .map(({ requestId }) => requestId)
        .sort(),
    ).toEqual(ids);
    expect(
      of('turn-end')
        .flatMap(({ requestIds }) => requestIds)
        .filter((one) => !one.startsWith('approval-'))
        .sort(),
    ).toEqual(ids);
    expect(
      of('tool-result')
        .map(({ callId }) => callId)
        .sort(),
    ).toEqual(
      of('tool-call')
        .map(({ callId }) => callId)
        .sort(),
    );
    for (const turn of [...accepted.values()].flat()) {
      expect(await turn.result()).toEqual(
        of('turn-end').find(({ requestIds }) => requestIds.includes(turn.id)).result,
      );
    }
    expect(of('turn-end').filter(({ result }) => !['completed', 'stopped'].includes(result.status))).toEqual(
      [],
    );
    const unapproved = (await chat.approvalRecord()).filter(
      ({ decision }) => decision.outcome !== 'approved',
    );
    expect(unapproved.filter((approval) => effects.includes(approval.id))).toEqual([]);
    expect(new Set(effects).size).toBe(effects.length);
    rollovers += (await fetchRuns(client, id)).length - 1;
    await expectRunsReplay(client, id);
  });
  await fc.assert(property, {
    seed: Number(process.env.TEST_SEED ?? 20270104),
    numRuns: Number(process.env.TEST_RUNS ?? 6),
    endOnFailure: true,
  });
  expect(rollovers).toBeGreaterThan(count);
}, 300_000);
