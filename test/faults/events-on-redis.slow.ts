// Runs the event scenarios with Redis on every worker and client.
import { startValkey } from '../support/valkey';
import '../conversations/events.test';

let valkey;
beforeAll(async () => {
  valkey = await startValkey();
  process.env.PERDURE_REDIS_URL = valkey.url;
});
afterAll(() => valkey.kill());
