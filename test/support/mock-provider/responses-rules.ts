import { checkCall, checkDataUrl, checkFormat, checkFunctions, checkSampling } from './openai-common';
import type { WireJson } from './types';
import { computeDigest, isBlank, rejectIf, extractText } from './wire';

/** Item ids contain their reply's tag, and an `r` if it has reasoning, so that validation is stateless. */
const REASONED_ITEM = /^(?:msg|fc)_r([0-9a-f]+)_\d+$/;

export function encryptReasoning(model: string, reasoningId: string): string {
  return `enc_${computeDigest([model, reasoningId])}`;
}

export function checkResponses(body: WireJson): void {
  // The API attempts strict mode for a tool that omits `strict`.
  const functions = (body.tools ?? []).map((tool: WireJson) => ({ strict: true, ...tool }));
  checkFunctions(functions, body, body.tool_choice?.name);
  checkFormat(body.text?.format);
  checkSampling(body, body.reasoning?.effort);
  rejectIf(!body.input?.length, "Missing required parameter: 'input'.");

  const ids = new Set<string>();
  const reasoningIds = new Set<string>();
  const unanswered: string[] = [];
  body.input.forEach((item: WireJson, index: number) => {
    if (item.type === 'function_call_output') {
      rejectIf(
        !unanswered.includes(item.call_id),
        `No tool call found for function call output with call_id ${item.call_id}.`,
      );
      rejectIf(unanswered.shift() !== item.call_id, `The output for ${item.call_id} is out of order.`);
      return checkParts(item.output, 'input_text');
    }
    if (item.type === 'reasoning') {
      checkReasoning(item, body.input[index + 1], body.model);
      return void reasoningIds.add(item.id);
    }

    const reasoningId = `rs_${REASONED_ITEM.exec(item.id ?? '')?.[1] ?? ''}`;
    rejectIf(
      reasoningId !== 'rs_' && !reasoningIds.has(reasoningId),
      `Item '${item.id}' of type '${item.type}' was provided without its required 'reasoning' item: '${reasoningId}'.`,
    );
    if (item.type === 'function_call') {
      checkCall(item.call_id, item, ids);
      return void unanswered.push(item.call_id);
    }

    rejectIf(
      !['user', 'assistant', 'system', 'developer'].includes(item.role),
      `Invalid value: 'input[${index}]'.`,
    );
    if (item.role === 'user')
      rejectIf(unanswered[0], `No tool output found for function call ${unanswered[0]}.`);
    const hasFile = Array.isArray(item.content) && item.content.some((part: WireJson) => !('text' in part));
    rejectIf(!hasFile && isBlank(extractText(item.content)), `Invalid 'input[${index}].content': empty.`);
    checkParts(item.content, item.role === 'assistant' ? 'output_text' : 'input_text');
  });
  rejectIf(unanswered[0], `No tool output found for function call ${unanswered[0]}.`);
}

function checkReasoning(item: WireJson, next: WireJson, model: string): void {
  rejectIf(
    !item.encrypted_content,
    `Item with id '${item.id}' not found. Items are not persisted when \`store\` is set to false.`,
  );
  rejectIf(
    item.encrypted_content !== encryptReasoning(model, item.id),
    `The encrypted content for item ${item.id} could not be verified.`,
    'invalid_encrypted_content',
  );
  rejectIf(
    !next?.id?.endsWith(`_r${item.id.slice('rs_'.length)}_1`),
    `Item '${item.id}' of type 'reasoning' was provided without its required following item.`,
  );
}

function checkParts(content: WireJson, textType: string): void {
  if (typeof content === 'string') return;
  for (const part of content) {
    if (part.type === 'input_image') checkDataUrl(part.image_url, /^image\//);
    else if (part.type === 'input_file') checkDataUrl(part.filename && part.file_data, /^application\/pdf$/);
    else
      rejectIf(part.type !== textType, `Invalid value: '${part.type}'. Supported values are: '${textType}'.`);
  }
}
