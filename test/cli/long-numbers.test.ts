import { parseData } from '../../src/cli/commands/action-command';
import { promptForResult } from '../../src/cli/live/result-prompt';

const TEXT = '{"refundId":12345678901234567891,"amount":5}';
const EXPECTED = { refundId: '12345678901234567891', amount: 5 };

test('--data keeps the digits of a number that JavaScript would round', () => {
  expect(parseData(TEXT, undefined)).toEqual(EXPECTED);
});

test("a client tool's result from the prompt keeps the digits of a number that JavaScript would round", async () => {
  const completeCall = jest.fn(async () => ({ duplicate: false }));
  await promptForResult({ completeCall }, { id: 'call', reason: 'client' }, 'ana', async () => TEXT);
  expect(completeCall).toHaveBeenCalledWith('call', { data: EXPECTED, by: 'ana', clientOnly: true });
});
