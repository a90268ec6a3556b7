// A conversation in memory behind the gateway's real useChat routes. Each turn logs the events of a generated plan.
import { aiSdkRoutes } from '../../src/gateway/routes/ai-sdk';

const USER = 'customer';
const createFailure = (type) => ({ success: false, error: { error_type: type, message: `Error: ${type}` } });
const toResult = (type) =>
  type === 'success' ? { success: true, data: { total: 49 } } : createFailure(type);

export class SimulatedConversation {
  /** The plan of the next turn. */
  plan;
  log = [];
  /** By id: `{ approval }` or `{ call }`, and the function that ends it. */
  pending = new Map();
  files = new Map();
  idCount = 0;

  append(event) {
    this.log.push({ ...event, cursor: `${this.log.length}.1` });
  }

  startTurn(turnId, retryOf, message) {
    this.append({ type: 'turn-start', turnId, retryOf });
    if (message) this.append({ type: 'user-message', requestId: turnId, ...message });
    this.turnId = turnId;
    this.program = this.runTurn(turnId, this.plan);
    this.program.next();
    return { id: turnId };
  }

  /** Yields while an approval or a call is pending. */
  *runTurn(turnId, { steps, status, discardedText }) {
    this.unknownOutcomes = [];
    for (const { falseStart, staffText, isRetried, text, calls } of steps) {
      if (falseStart) this.append({ type: 'text-delta', text: falseStart, isLive: true });
      if (isRetried) this.append({ type: 'model-retry', code: 'rate_limited', message: 'Wait', attempt: 2 });
      if (staffText) this.append({ type: 'user-message', text: staffText, author: 'staff', by: 'operator' });
      if (falseStart) this.append({ type: 'step-reset', discard: falseStart.length, isLive: true });
      for (const delta of text) this.append({ type: 'text-delta', text: delta });
      const named = calls.map((call) => ({ ...call, callId: `call_${this.idCount++}`, name: call.kind }));
      for (const { callId, name } of named)
        this.append({ type: 'tool-call', callId, name, arguments: '{"order":1}' });
      this.append({ type: 'step-end' });
      const isSubagent = ({ kind }) => kind === 'subagent';
      for (const call of named.toSorted((a, b) => isSubagent(a) - isSubagent(b))) this.startCall(call);
      while (this.pending.size > 0) yield;
    }
    if (status === 'completed') {
      this.append({ type: 'text-delta', text: 'Done.' });
      this.append({ type: 'step-end' });
    } else if (discardedText) {
      this.append({ type: 'text-delta', text: discardedText, isLive: true });
      this.append({ type: 'step-reset', discard: discardedText.length, isLive: true });
    }
    const unknownOutcomes = this.unknownOutcomes.length > 0 ? this.unknownOutcomes : undefined;
    this.append({
      type: 'turn-end',
      turnId,
      requestIds: [turnId],
      result: { status, text: 'No.', unknownOutcomes },
    });
  }

  startCall({ kind, callId, name, resultType, staffDecision }) {
    const id = `id-${this.idCount++}`;
    const endCall = (result) => {
      this.append({ type: 'tool-result', callId, name, result });
      if (result.error?.error_type === 'outcome_unknown')
        this.unknownOutcomes.push({ id, callId, tool: name });
    };
    if (kind === 'tool') return endCall(toResult(resultType));
    if (kind === 'client' || kind === 'question') {
      const call = { id, callId, tool: name, reason: kind, arguments: '{"order":1}' };
      this.append({ type: 'call-suspended', call });
      const end = ({ data, error }) => {
        this.append({ type: 'call-resumed', id, callId, outcome: 'completed', by: USER });
        endCall(error ? createFailure(error.type) : { success: true, data });
      };
      return this.pending.set(id, { call, end });
    }
    const target = kind === 'subagent' ? { callId: 'child', tool: 'refund' } : { callId, tool: name };
    const approver = staffDecision ? undefined : 'user';
    const approval = { id, ...target, approver, arguments: '{"order":1}', preview: '$49' };
    this.append({ type: 'approval-requested', approval });
    const end = (decision) => {
      this.append({ type: 'approval-decided', id, decision });
      const deniedType = decision.outcome === 'withdrawn' ? 'not_started' : 'denied';
      endCall(toResult(decision.outcome === 'approved' || kind === 'subagent' ? resultType : deniedType));
    };
    return staffDecision
      ? end({ ...staffDecision, by: 'operator' })
      : this.pending.set(id, { approval, end });
  }

  endPending(id, input) {
    const { end } = this.pending.get(id);
    this.pending.delete(id);
    end(input);
    this.program.next();
  }

  listPending = (key) => [...this.pending.values()].flatMap((item) => item[key] ?? []);
  approvals = async () => this.listPending('approval');
  listPendingCalls = async () => this.listPending('call');
  listQueuedMessages = async () => [];
  status = async () => ({ turn: this.pending.size > 0 ? { id: this.turnId } : undefined });
  readFile = async ({ parts }) => this.files.get(parts[0]);

  async send(text, { requestId, files }) {
    const references = files.map(({ name, data }) => {
      const fileId = `file-${this.files.size}`;
      this.files.set(fileId, data);
      return { name, mediaType: 'application/pdf', parts: [fileId] };
    });
    return this.startTurn(requestId, undefined, { text, files: references });
  }

  async *events({ from = '-1' } = {}) {
    yield* this.log.slice(parseInt(from) + 1).filter(({ isLive }) => !isLive);
  }

  turn(turnId) {
    const { log } = this;
    return {
      async *events() {
        for (let index = log.findIndex((event) => event.turnId === turnId); index < log.length; index++) {
          const event = log[index];
          // Only the first reader gets the text of a failed attempt.
          if (!event.isLive || !event.wasRead) yield Object.assign(event, { wasRead: true });
          if (event.type === 'turn-end') return;
        }
        throw new Error('The stream stayed open while the turn waited for its reader.');
      },
    };
  }

  /** Returns a `fetch` that calls the route handlers as the conversation's owner. */
  createFetch(isOperator) {
    const caller = {
      isOperator,
      principal: { user: USER, roles: [] },
      open: async () => ({ chat: this }),
      getOwnConversation: async () => this,
      checkSend: async () => {},
      readRecordedEvents: (_chat, { after }) => this.events({ from: after?.cursor }),
      rewind: async (_id, _user, beforeTurn) => this.append({ type: 'rewind', beforeTurn }),
      retry: async (_id, _user, { requestId }) => this.startTurn(requestId, this.turnId),
      completeCall: async (_chat, id, completion) => this.endPending(id, completion),
      decide: async (_chat, id, { approved, reason }) =>
        this.pending.has(id) &&
        this.endPending(id, { outcome: approved ? 'approved' : 'denied', reason, by: USER }),
    };
    let requestCount = 0;
    return async (url, { body } = {}) => {
      if (++requestCount > 100) throw new Error('useChat repeats its request indefinitely.');
      const { pathname, searchParams } = new URL(url, 'http://localhost');
      const route = aiSdkRoutes.find(({ path }) => path.endsWith(pathname.slice(pathname.lastIndexOf('/'))));
      const { json, stream } = await route.handle({
        caller,
        params: { agent: 'agent', id: 'chat' },
        query: Object.fromEntries(searchParams),
        headers: {},
        body: body && route.body.parse(JSON.parse(body)),
        signal: new AbortController().signal,
        options: {},
        limits: { fileBytes: 1_000 },
      });
      if (json) return Response.json(json);
      return new Response(
        (await Array.fromAsync(stream.messages, ({ data }) => `data: ${data}\n\n`)).join(''),
      );
    };
  }
}
