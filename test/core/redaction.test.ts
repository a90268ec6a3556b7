import { redactJson, redactSecrets } from '../../src/core/redaction';

test('redacts the whole of a secret that contains another secret', () => {
  const secrets = ['password', 'password-with-suffix'];
  expect(redactSecrets('password-with-suffix and password', { secrets })).toBe('[redacted] and [redacted]');
});

test('matches secrets literally, before patterns', () => {
  const rules = { secrets: ['key-1.tail'], patterns: [/key-\d/g] };
  expect(redactSecrets('key-1.tail key-1xtail', rules)).toBe('[redacted] [redacted]xtail');
});

test('redacts nested JSON keys and strings without mutating the input', () => {
  const value = { list: [{ secret: 'a secret' }], count: 1 };
  expect(redactJson(value, { secrets: ['secret'] })).toEqual({
    list: [{ '[redacted]': 'a [redacted]' }],
    count: 1,
  });
  expect(value.list).toEqual([{ secret: 'a secret' }]);
});
