export { startTestEnvironment, type TestEnvironment, type TestEnvironmentOptions } from './environment';
export { replayConversation, type ReplayOptions, type ReplayReport } from './replay';
export type { Difference, TurnComparison } from './replay/compare';
export { runTool, type RunToolOptions } from './run-tool';
export { scriptedModel, type Script, type ScriptedModel, type ScriptedReply } from './scripted-model';
