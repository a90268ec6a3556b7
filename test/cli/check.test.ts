import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { createCommandShell } from '../support/command';

const shell = createCommandShell();
const check = (fixture: string, ...flags: string[]) =>
  shell.perdure(['check', path.join(__dirname, 'fixtures', fixture), ...flags]).ended;

test('advice and a missing key are reported, and pass', async () => {
  const { code, stdout } = await check('careless.mjs');
  expect(stdout).toMatch(/warning: fixed \(credentials\)\n.*ANTHROPIC_API_KEY/);
  expect(stdout).toMatch(/advice: fixed › refund › amount \(unbounded-number\)\n.*\.max\(\)/);
  expect(stdout).toMatch(/advice: by-role \(unlisted-tools\)/);
  expect(code).toBe(0);
});

test('--strict fails on advice, and --context lists tools that depend on it', async () => {
  const { code, stdout } = await check(
    'careless.mjs',
    '--strict',
    '--json',
    '--context',
    '{"role":"manager"}',
  );
  const { ok, findings } = JSON.parse(stdout);
  expect(findings.filter((finding) => finding.severity === 'advice')).toMatchObject([
    { agent: 'fixed', tool: 'refund', field: 'amount' },
    { agent: 'by-role', tool: 'refund', field: 'amount' },
  ]);
  expect({ ok, code }).toEqual({ ok: false, code: 1 });
});

test('what would fail at run time fails the check, naming the tool', async () => {
  const { code, stdout } = await check('broken.js');
  expect(stdout).toMatch(/error: diary › book/);
  expect(code).toBe(1);
});

test('.env is read with a byte order mark and CRLF', async () => {
  writeFileSync(path.join(shell.directory, '.env'), '\ufeffANTHROPIC_API_KEY=unused\r\nOTHER=1\r\n');
  const { findings } = JSON.parse((await check('careless.mjs', '--json')).stdout);
  expect(findings.map((finding) => finding.rule)).toEqual(['unbounded-number', 'unlisted-tools']);
});

describe('.env', () => {
  const envFile = path.join(shell.directory, '.env');
  beforeEach(() => rmSync(envFile, { recursive: true, force: true }));

  test('export, quotes and comments are parsed, and the shell has precedence', async () => {
    writeFileSync(envFile, '# Comment\r\nexport A="x # y" # Comment\r\nB=file\r\nC=file\r\n');
    const module = path.join(shell.directory, 'print-env.js');
    writeFileSync(module, 'console.log(JSON.stringify([process.env.A, process.env.B, process.env.C]))');
    const { stdout } = await shell.perdure(['check', module], { B: 'shell', C: '' }).ended;
    expect(JSON.parse(stdout)).toEqual(['x # y', 'shell', '']);
  });

  test('a file with CR line endings is read', async () => {
    writeFileSync(envFile, 'OTHER=1\rANTHROPIC_API_KEY=unused\r');
    const { findings } = JSON.parse((await check('careless.mjs', '--json')).stdout);
    expect(findings.map((finding) => finding.rule)).toEqual(['unbounded-number', 'unlisted-tools']);
  });

  test.each([
    ['UTF-16 with a byte order mark', Buffer.from('\ufeffANTHROPIC_API_KEY=unused\r\n', 'utf16le')],
    ['UTF-16LE without one', Buffer.from('ANTHROPIC_API_KEY=unused\r\n', 'utf16le')],
    ['UTF-16BE without one', Buffer.from('ANTHROPIC_API_KEY=unused\r\n', 'utf16le').swap16()],
    ['Windows-1252', Buffer.from('NAME=Müller\r\n', 'latin1')],
  ])('a file in %s is an error that names the encoding and the remedy', async (_encoding, bytes) => {
    writeFileSync(envFile, bytes);
    const { code, stderr } = await check('careless.mjs');
    expect(stderr).toMatch(/^error: .*\.env is not valid UTF-8.*UTF-16.*Save it as UTF-8\.\n$/);
    expect(code).toBe(1);
  });

  test('a file that cannot be read is an error', async () => {
    symlinkSync(envFile, envFile);
    expect(await check('careless.mjs')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/ELOOP.*\.env/),
    });
  });

  test('a directory of that name is ignored', async () => {
    mkdirSync(envFile);
    expect(await check('careless.mjs')).toMatchObject({ code: 0 });
  });
});
