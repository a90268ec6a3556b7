import { TURN_STATUSES } from '../../src/core/turn-result';
import { existsSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { LIMITS } from '../../src/core/limits';
import { ROOT } from '../support/command';
import { MANUAL, getProse, read } from './pages';

const findCaptures = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map((match) => match[1]);

const getAnchors = (page: string) =>
  findCaptures(getProse(page), /^#+ (.+)/gm).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

const getLinks = (page: string) =>
  findCaptures(getProse(page).replace(/`[^`\n]*`/g, ''), /\]\((?!\w+:)([^)\s]+)\)/g).map((link) => {
    const [file, anchor] = link.split('#');
    return { link, anchor, target: file ? path.posix.join(path.posix.dirname(page), file) : page };
  });

test.each([
  ...MANUAL,
  'CONTRIBUTING.md',
  'CHANGELOG.md',
  'examples/README.md',
  'examples/web-chat/README.md',
])('the relative links of %s lead somewhere', (page) => {
  const broken = getLinks(page).filter(
    ({ target, anchor }) =>
      !existsSync(path.join(ROOT, target)) || (anchor && !getAnchors(target).includes(anchor)),
  );
  expect(broken.map(({ link }) => link)).toEqual([]);
});

const DOCS_PAGES = MANUAL.filter((page) => page.startsWith('docs/'));

test('the index links every page', () => {
  const linked = getLinks('docs/README.md').map(({ target }) => target);
  expect(DOCS_PAGES.filter((page) => !linked.includes(page))).toEqual(['docs/README.md']);
});

describe('the tables of error codes list', () => {
  const readSource = (...directories: string[]) =>
    directories
      .flatMap((directory) =>
        readdirSync(path.join(ROOT, 'src', directory), { recursive: true }).map(
          (name) => `src/${directory}/${name}`,
        ),
      )
      .filter((file) => file.endsWith('.ts'))
      .map(read)
      .join('\n');
  const getUnionMembers = (type: string, file: string) => {
    const [union] = findCaptures(
      read(file).replace(/\/\*[^]*?\*\//g, ''),
      new RegExp(`type ${type} =([^;]+)`, 'g'),
    );
    return findCaptures(union, /'(\w+)'/g);
  };
  const runtime = readSource('core', 'workflows', 'activities', 'sdk', 'temporal', 'storage');
  const getTables = (page: string) => read(page).replace(/^[^|].*/gm, '');
  const providerErrors = getTables('docs/providers.md');
  const tables = getTables('docs/reference/errors.md') + providerErrors;

  test.each([
    ['refusal', getUnionMembers('ErrorCode', 'src/core/errors.ts')],
    ['status', TURN_STATUSES.filter((status) => status !== 'completed')],
    ['model error', getUnionMembers('ModelErrorCode', 'src/providers/contract.ts')],
    ['turn error', findCaptures(runtime, /\bcode: '(\w+)'/g)],
    ['tool error', findCaptures(runtime, /createToolFailure\(\s*'(\w+)'/g)],
  ])('every %s', (_, codes) => {
    expect(codes.length).toBeGreaterThan(4);
    expect(codes.filter((code) => !tables.includes(`\`${code}\``))).toEqual([]);
  });
});

test.each([
  ['Conversation id', LIMITS.idBytes],
  ['Request id ', LIMITS.requestIdChars],
  ['A message', LIMITS.messageBytes],
  ['The context', LIMITS.contextBytes],
  ['An imported', LIMITS.recordBytes],
  ["A start's", LIMITS.startBytes],
  ['Files in one message', LIMITS.files],
  ['Files in one message', LIMITS.fileBytes],
  ['Queued messages', LIMITS.queuedMessages],
  ["A tool's result", LIMITS.resultChars],
  ['A result stored by', LIMITS.storedResultBytes],
  ['Subagent depth', LIMITS.subagentDepth],
  ['Open approvals', LIMITS.openApprovals],
  ['Reminders', LIMITS.reminders],
  ['The `data` of a completion', LIMITS.resolutionBytes],
  ['Unused plans', LIMITS.heldBytes],
  ['Unknown outcomes', LIMITS.unknownOutcomes],
  ['Request ids that', LIMITS.recentRequests],
])('docs/reference/limits.md has "%s" at %d', (subject, limit) => {
  const row = read('docs/reference/limits.md')
    .split('\n')
    .find((line) => line.startsWith(`| ${subject}`));
  expect(row.match(/\d+(,\d{3})*/g)).toContain(limit.toLocaleString('en-US'));
});
