import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { ROOT } from '../support/command';

const FENCE = /^ *```(\w*).*\n([^]*?)^ *```$/gm;

export const listManualPages = (root: string) => [
  'README.md',
  ...readdirSync(path.join(root, 'docs'), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name.replaceAll(path.sep, '/')}`),
];

export const MANUAL = listManualPages(ROOT);

export const read = (file: string) => readFileSync(path.resolve(ROOT, file), 'utf8').replaceAll('\r\n', '\n');

export function getCodeBlocks(page: string, language: string) {
  const text = read(page);
  return [...text.matchAll(FENCE)]
    .filter((match) => match[1] === language)
    .map((match) => ({ code: match[2], line: text.slice(0, match.index).split('\n').length }));
}

export const getProse = (page: string) => read(page).replace(FENCE, '');
