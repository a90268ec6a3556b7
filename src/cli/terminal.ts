/**
 * All output goes through this module, because text from models and tools can contain terminal control
 * sequences.
 */
import { stripVTControlCharacters, styleText } from 'node:util';
import { toUnicodeEscapes } from '../core/text';

export type Style = 'bold' | 'dim' | 'red' | 'yellow' | 'green' | 'cyan';

/** Content that is redrawn at the bottom of the screen: a draft or a prompt. Lines are printed above it. */
export interface Footer {
  hide(): void;
  show(): void;
}

/** Controls other than newline and tab, and the overrides that reorder text. */
const UNSAFE_CHARACTERS = /(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

let footer: Footer | undefined;

export function setFooter(next: Footer | undefined): void {
  footer = next;
}

/**
 * Pass complete text: if an escape sequence is split across calls, its tail stays in the output as plain
 * text.
 */
export function stripControlCharacters(text: string): string {
  return stripVTControlCharacters(text).replace(UNSAFE_CHARACTERS, '');
}

/** A result, on stdout. */
export function print(text = '', style?: Style): void {
  writeLine('log', applyStyle(text, style, process.stdout));
}

/** Escapes the characters that `print` would strip, so that no data is lost. */
export function printJson(value: unknown, indent = 2): void {
  writeLine('log', JSON.stringify(value, null, indent).replace(UNSAFE_CHARACTERS, toUnicodeEscapes));
}

/** Progress, on stderr. */
export function printNotice(text: string, style?: Style): void {
  writeLine('error', applyStyle(text, style, process.stderr));
}

export function printError(text: string): void {
  writeLine('error', `${applyStyle('error:', 'red', process.stderr)} ${stripControlCharacters(text)}`);
}

function writeLine(channel: 'log' | 'error', line: string): void {
  footer?.hide();
  console[channel](line);
  footer?.show();
}

function applyStyle(text: string, style: Style | undefined, stream: NodeJS.WriteStream): string {
  return style ? styleText(style, stripControlCharacters(text), { stream }) : stripControlCharacters(text);
}
