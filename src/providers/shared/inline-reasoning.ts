// A server without a reasoning parser leaves the model's reasoning at the start of the text, in tags.
import type { ModelReply, ReplyPart } from '../contract';
import { tryParseJson } from './parse-json';

const TAG_NAMES = ['think', 'thinking', 'thought', 'seed:think'];
const TAG_PAIRS: readonly (readonly [open: string, close: string])[] = [
  ...TAG_NAMES.map((name) => [`<${name}>`, `</${name}>`] as const),
  ['[THINK]', '[/THINK]'],
  ['◁think▷', '◁/think▷'],
];
const CLOSE_TAG = '</think>';
const INLINE_TYPE = 'inline_reasoning';

/** No API has a field for such a part, so it is stored and never sent. */
export function createInlineReasoning(text: string): ReplyPart {
  return { type: 'reasoning', native: { type: INLINE_TYPE, text: text.toWellFormed() } };
}

export function isInlineReasoning(part: ReplyPart): boolean {
  return part.type === 'reasoning' && part.native.type === INLINE_TYPE;
}

/** Removes the leading reasoning blocks from the text deltas of one reply, and then from the reply. */
export class InlineReasoningFilter {
  private isAnswering = false;
  /** Whitespace before a tag or the answer. */
  private whitespace = '';
  /** Text that may be the start of a tag. */
  private pendingText = '';
  private openBlock: { tags: (typeof TAG_PAIRS)[number]; text: string } | undefined;
  private readonly blocks: string[] = [];
  private receivedLength = 0;
  private answerLength = 0;

  constructor(private readonly onText: (delta: string) => void) {}

  addText(delta: string): void {
    this.receivedLength += delta.length;
    if (this.isAnswering) return this.emitText(delta);
    this.pendingText += delta;
    while (this.openBlock ? this.readBlockEnd(this.openBlock) : this.readBlockStart());
  }

  filterReply(reply: ModelReply): ModelReply {
    const { openBlock, pendingText } = this;
    // In a finished answer, a tag that is never closed is ordinary text.
    const isAnswer = reply.stop === 'complete' && !reply.content.some(({ type }) => type === 'tool-call');
    if (openBlock && !isAnswer) this.blocks.push(openBlock.text + pendingText);
    else if (!this.isAnswering)
      this.startAnswer((openBlock ? openBlock.tags[0] + openBlock.text : '') + pendingText);
    if (reply.stop === 'refusal') return reply;
    if (this.blocks.length === 0) return separateUnopenedBlock(reply);

    let remainingLength = this.receivedLength - this.answerLength;
    const content = reply.content.flatMap((part): ReplyPart[] => {
      if (part.type !== 'text') return [part];
      const text = part.text.slice(remainingLength);
      remainingLength -= part.text.length - text.length;
      return text ? [{ ...part, text }] : [];
    });
    return { ...reply, content: [createInlineReasoning(this.blocks.join('\n')), ...content] };
  }

  /** Returns whether a block started. */
  private readBlockStart(): boolean {
    const text = this.pendingText.trimStart();
    this.whitespace += this.pendingText.slice(0, this.pendingText.length - text.length);
    const tags = TAG_PAIRS.find(([open]) => text.startsWith(open));
    this.pendingText = text.slice(tags?.[0].length);
    if (tags) this.openBlock = { tags, text: '' };
    else if (!TAG_PAIRS.some(([open]) => open.startsWith(text))) this.startAnswer(text);
    return tags !== undefined;
  }

  /** Returns whether `block` ended. */
  private readBlockEnd(block: NonNullable<typeof this.openBlock>): boolean {
    const [, close] = block.tags;
    const closeIndex = this.pendingText.indexOf(close);
    const end = closeIndex < 0 ? Math.max(0, this.pendingText.length - close.length) : closeIndex;
    block.text += this.pendingText.slice(0, end);
    this.pendingText = this.pendingText.slice(closeIndex < 0 ? end : end + close.length);
    if (closeIndex < 0) return false;
    this.blocks.push(block.text);
    this.openBlock = undefined;
    return true;
  }

  private startAnswer(text: string): void {
    this.isAnswering = true;
    this.emitText(this.blocks.length > 0 ? text : this.whitespace + text);
  }

  private emitText(text: string): void {
    this.answerLength += text.length;
    if (text) this.onText(text);
  }
}

/** Some chat templates put `<think>` in the prompt, so the reply has only the closing tag. */
function separateUnopenedBlock(reply: ModelReply): ModelReply {
  const [first, ...rest] = reply.content;
  if (first?.type !== 'text' || rest.some(({ type }) => type === 'reasoning')) return reply;
  const closeIndex = first.text.indexOf(CLOSE_TAG);
  if (closeIndex < 0) return reply;
  const reasoning = first.text.slice(0, closeIndex);
  const remainder = first.text.slice(closeIndex + CLOSE_TAG.length);
  const isQuoted =
    reasoning.includes('<think>') ||
    reasoning.split('```').length % 2 === 0 ||
    (/[ "'`(]/.test(reasoning.slice(-1)) && !remainder.startsWith('\n\n')) ||
    tryParseJson(first.text) !== undefined;
  const text = remainder.trimStart();
  const content = text ? [{ ...first, text }, ...rest] : rest;
  if (isQuoted || content.length === 0) return reply;
  return { ...reply, content: [createInlineReasoning(reasoning), ...content] };
}
