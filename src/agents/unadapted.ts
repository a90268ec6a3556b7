// Recognises the AI SDK's objects by shape, so that the error names their adapter.
import { isObject } from '../core/json';

export function rejectAiSdkModel(model: unknown): void {
  if (isObject(model) && 'doStream' in model && !('generate' in model))
    throw new Error('An AI SDK model needs its adapter: fromAiSdkModel(model) from "perdure/ai-sdk".');
}

/** `tools` is an agent's option: an array, or by mistake a record of AI SDK tools. */
export function rejectAiSdkTools(tools: unknown): void {
  const containsAiSdkTool = (item: unknown): boolean =>
    isAiSdkTool(item) || (isObject(item) && !('name' in item) && Object.values(item).some(isAiSdkTool));
  if ([tools].flat().some(containsAiSdkTool)) {
    throw new Error(
      'AI SDK tools need their adapter: fromAiSdkTools({ getWeather }, { effect }) from "perdure/ai-sdk".',
    );
  }
}

function isAiSdkTool(tool: unknown): boolean {
  return isObject(tool) && 'inputSchema' in tool && !('run' in tool);
}
