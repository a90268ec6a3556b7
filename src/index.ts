export { defineAgent, type Agent, type AnyAgent } from './agents/agent';
export { withFiles } from './agents/files';
export { GuardrailError, type AgentHooks } from './agents/hooks';
export { jsonSchema } from './agents/json-schema';
export type { Schema } from './agents/standard-schema';
export { defineSubagent } from './agents/subagent';
export { definePlannedTool } from './agents/planned-tool';
export {
  defineTool,
  ToolError,
  type Effect,
  type Reconciliation,
  type Tool,
  type ToolRun,
} from './agents/tool';
export type {
  AssistantMessage,
  AssistantPart,
  FileInput,
  FileReference,
  MediaType,
  Message,
  ReasoningPart,
  TextPart,
  ToolCallPart,
  ToolMessage,
  UserMessage,
} from './core/messages';
export type { ToolResult } from './core/tool-result';
export type { Usage } from './core/usage';
export { anthropic, type AnthropicOptions } from './providers/anthropic';
export { openaiCompatible, type OpenAICompatibleOptions } from './providers/openai-chat';
export { openai, type OpenAIOptions } from './providers/openai-responses';
export {
  type Model,
  type ModelCall,
  ModelError,
  type ModelErrorCode,
  type ModelProblem,
  type ModelReply,
  type ModelRequest,
  type ModelSettings,
} from './providers/contract';
export type { VendorDialect } from './providers/vendor-dialects';
export type { Notification } from './core/approvals';
export type { CloseEvent, TurnEndEvent } from './core/lifecycle-hooks';
export type { TurnResult } from './core/turn-result';
export { defineQuestionTool, defineReminderTool } from './agents/conversation-tools';
export type { Deferred, DeferOptions } from './agents/defer';
export { defineActivityTool, defineWorkflowTool } from './agents/external-tools';
