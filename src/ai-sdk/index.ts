export { fromAiSdkModel, type AiSdkModelSettings } from './model';
export { fromAiSdkTools, type AiSdkToolsOptions } from './tools';
