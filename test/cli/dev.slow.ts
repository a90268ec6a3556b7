import { existsSync } from 'node:fs';
import path from 'node:path';
import { createCommandShell, ROOT } from '../support/command';

const shell = createCommandShell();
const EMBEDDED = { TEMPORAL_ADDRESS: undefined };

test('perdure dev serves the example, npm start works twice beside it, and Ctrl-C ends it all', async () => {
  const module = path.join(ROOT, 'examples/erp/agents.ts');
  const dev = shell.perdure(['dev', module, '--port', '0', '--ui-port', '0'], EMBEDDED);
  const [, address, uiUrl] = await dev.waitFor(
    /Temporal: (\S+)[^]*Temporal UI: (\S+)[^]*Worker ready: support/,
  );
  expect((await fetch(uiUrl)).status).toBe(200);
  expect(existsSync(path.join(shell.directory, '.perdure/temporal.db'))).toBe(true);

  const asked = await shell.npmRun('client', ['Is invoice 457 paid?'], { TEMPORAL_ADDRESS: address }).ended;
  expect(asked).toMatchObject({ code: 0, stdout: expect.stringMatching(/Invoice #457 .* is overdue/) });

  for (let time = 0; time < 2; time++) {
    const { code, stdout, stderr } = await shell.npmRun('start', [], EMBEDDED).ended;
    expect(stderr).not.toContain('INFO');
    expect(stderr).toMatch(/→ get_order[^]*→ get_invoice/);
    expect(stdout).toMatch(/mock[^]*Order #123 .* is shipped\.\nInvoice #456 .* is paid\./);
    expect(stdout).toMatch(/http:\/\/127\.0\.0\.1:\d+\/namespaces\/default\/workflows\/\S+/);
    expect(stdout).toMatch(/In the console: http:\/\/127\.0\.0\.1:\d+\/console#\/conversation\?id=run-/);
    expect(code).toBe(0);
  }

  expect((await dev.stop('SIGINT')).code).toBe(0);
  await expect(fetch(uiUrl)).rejects.toThrow();
}, 120_000);

test('npm start uses the server at TEMPORAL_ADDRESS', async () => {
  const { code, stdout } = await shell.npmRun('start', ['Where is order 999?']).ended;
  expect(stdout).toContain(`Temporal: ${process.env.TEST_TEMPORAL_ADDRESS}`);
  expect(stdout).toMatch(/\n\nThere is no order #999\./);
  expect(code).toBe(0);
});
