import { randomUUID } from 'node:crypto';
import { EventSourceParserStream } from '../libraries/index.mjs';
import { AGENT } from '../work/agent.mjs';

/** As much of the library's client as the scenarios need, through a gateway. */
export function createHttpClient(url) {
  async function request(path, options) {
    const response = await fetch(`${url}/v1/${path}`, options);
    if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
    return response;
  }

  async function post(path, fields) {
    const body = JSON.stringify(fields);
    const response = await request(path, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body,
    });
    return response.status === 204 ? undefined : response.json();
  }

  async function* events(id, query = '') {
    const { body } = await request(`conversations/${id}/events${query}`);
    const messages = body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
    for await (const { event, data } of messages) {
      if (event === 'problem') throw new Error(`The event stream failed: ${data}`);
      yield JSON.parse(data);
    }
  }

  return {
    get: async (path) => (await request(path)).json(),
    post,
    run: async (message) => (await post('runs', { agent: AGENT, message })).result,
    createChat(id = randomUUID()) {
      async function send(message, options) {
        const turn = await post(`conversations/${id}/messages?wait=0`, { agent: AGENT, message, ...options });
        return { events: () => events(id, `?turn=${turn.turnId}`) };
      }
      return { send, events: () => events(id) };
    },
  };
}
