import { EventSourceParserStream } from 'eventsource-parser/stream';
import { randomUUID } from 'node:crypto';
import { apiKeys, serveGateway } from 'perdure/gateway';
import { event as eventSchema } from '../../src/gateway/schemas';
import { afterTest, call, setUp, tool } from '../support/harness';

/** What only an operator may see contains this. */
export const INTERNAL = 'internal-detail';

export const refundTool = (approval = {}, run = () => ({ ledger: INTERNAL })) =>
  tool('refund', run, { effect: 'write', approval: { preview: () => `preview ${INTERNAL}`, ...approval } });

/** Asks for a refund when the user does, and answers anything else at once. */
export const refundScript = ({ step, userTexts }) => {
  if (!userTexts.at(-1).startsWith('Refund')) return { text: 'Hello.' };
  return step === 0
    ? { text: 'One moment.', calls: [call('refund', { account: INTERNAL })] }
    : { text: 'Done.' };
};

/** A worker and a gateway, with the identities of two tenants that no other test shares. */
export async function setUpGateway(script, { gateway: options, ...agentOptions } = {}) {
  const fixture = await setUp(script, agentOptions);
  const [tenant, otherTenant] = [randomUUID(), randomUUID()];
  const identities = {
    customer: { tenant, user: 'customer' },
    otherCustomer: { tenant, user: 'other-customer' },
    operator: { tenant, user: 'operator', rights: ['operate'] },
    manager: { tenant, user: 'manager', rights: ['operate'], roles: ['manager'] },
    administrator: { tenant, user: 'customer', rights: ['admin'] },
    foreignCustomer: { tenant: otherTenant, user: 'customer' },
    foreignOperator: { tenant: otherTenant, user: 'customer', rights: ['operate'], roles: ['manager'] },
  };
  const keys = Object.entries(identities).map(([name, identity]) => ({ ...identity, key: getApiKey(name) }));
  const faults = [];
  const serve = async (more = {}) => {
    const server = await serveGateway({
      client: fixture.client,
      agents: ['agent'],
      authenticate: apiKeys(keys),
      port: 0,
      onError: (error) => faults.push(error),
      ...options,
      ...more,
    });
    afterTest(() => server.stop());
    const callers = Object.keys(identities).map((name) => [
      name,
      createHttpCaller(server.url, getApiKey(name)),
    ]);
    return { ...server, ...Object.fromEntries(callers), anonymous: createHttpCaller(server.url) };
  };
  return { ...fixture, ...(await serve()), serve, identities, tenant, faults };
}

export const getApiKey = (name) => `key-of-${name}`.padEnd(32, '-');

export function createHttpCaller(url, key) {
  const open = (method, path, body, headers, signal) =>
    fetch(url + path, {
      method,
      signal,
      body: body && JSON.stringify(body),
      headers: {
        ...(key && { authorization: `Bearer ${key}` }),
        'content-type': 'application/json',
        ...headers,
      },
    });
  const request = async (...input) => {
    const response = await open(...input);
    const text = await response.text();
    const json = /json/.test(response.headers.get('content-type')) ? JSON.parse(text) : undefined;
    return { status: response.status, headers: response.headers, text, json };
  };
  return {
    open,
    request,
    get: (path, headers) => request('GET', path, undefined, headers),
    post: (path, body, headers) => request('POST', path, body, headers),
    send: (id, message, { wait = 30, headers, ...body } = {}) =>
      request(
        'POST',
        `/v1/conversations/${id}/messages?wait=${wait}`,
        { agent: 'agent', message, ...body },
        headers,
      ),
    /** Reads events until `isLast` says so, or the stream ends. A named event has its name as `type`. */
    async events(path, { headers, isLast } = {}) {
      const events = [];
      for await (const event of readEvents(await open('GET', path, undefined, headers))) {
        events.push(event);
        if (await isLast?.(event)) break;
      }
      return events;
    },
  };
}

export async function* readEvents(response) {
  expect(response.status).toBe(200);
  const messages = response.body
    .pipeThrough(new TextDecoderStream())
    .pipeThrough(new EventSourceParserStream());
  for await (const { event, id, data } of messages) {
    if (data !== '[DONE]')
      yield { ...JSON.parse(data), ...(event && { type: event }), ...(id && { eventId: id }) };
  }
}

/** The streamed text after all `step-reset` events are applied. */
export const getStreamedText = (events) =>
  events.reduce(
    (text, event) =>
      event.type === 'step-reset'
        ? text.slice(0, -event.discard)
        : text + (event.type === 'text-delta' ? event.text : ''),
    '',
  );

/** Checks that the OpenAPI schema describes every field of the events. */
export function expectValidEvents(events) {
  for (const { eventId, ...event } of events) if (eventId) expect(eventSchema.parse(event)).toEqual(event);
}

export const getStatusAndCode = ({ status, json }) => [status, json?.code];
