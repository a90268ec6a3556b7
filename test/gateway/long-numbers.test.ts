import { scopedId } from 'perdure/gateway';
import { createLostWrite } from '../effects/support';
import { getApiKey, refundScript, setUpGateway } from './support';

test("a resolution's data keeps the digits of a number that JavaScript would round", async () => {
  const { refund } = createLostWrite();
  const { url, customer, client, identities } = await setUpGateway(refundScript, { tools: [refund] });
  await customer.send('chat', 'Refund it');
  const chat = client.open(scopedId(identities.customer, 'chat'));
  const [{ id }] = (await chat.status()).unknownOutcomes;
  const response = await fetch(`${url}/v1/conversations/chat/unknown-outcomes/${id}?user=customer`, {
    method: 'POST',
    headers: { authorization: `Bearer ${getApiKey('operator')}`, 'content-type': 'application/json' },
    body: '{"status":"applied","data":{"refundId":12345678901234567891,"amount":5}}',
  });
  expect(response.status).toBe(204);
  expect((await chat.export()).resolutions[0].data).toEqual({ refundId: '12345678901234567891', amount: 5 });
});
