// Derives from an agent one that sends the same requests, and whose tools answer from a recording.
import { SUMMARY_INSTRUCTIONS } from '../../activities/model/compact';
import { addPagingTool } from '../../activities/tool/paging/read-result-tool';
import type { AnyAgent } from '../../agents/agent';
import { addHandoffTools } from '../../agents/conversation-tools';
import { jsonSchema } from '../../agents/json-schema';
import { BoundAgent } from '../../agents/resolve';
import type { Tool } from '../../agents/tool';
import { isToolSource } from '../../agents/tool-source';
import { LIMITS } from '../../core/limits';
import type { Model, ModelReply } from '../../providers/contract';
import { scriptedModel } from '../scripted-model';
import type { Playback } from './playback';

/** Returns the playback of the conversation whose activity is running. */
type GetPlayback = () => Playback;

/** An evaluation fails within minutes, where a conversation would wait out an outage. */
const MODEL_RETRY = { maximumAttempts: 8 };

export function createReplayAgent(
  agent: AnyAgent,
  model: Model | 'recorded' | undefined,
  getPlayback: GetPlayback,
): AnyAgent {
  return {
    ...agent,
    model: (context: unknown) =>
      model === 'recorded'
        ? { ...scriptedModel([]), id: 'recorded', generate: () => getPlayback().getReply() }
        : wrapModel(model ?? new BoundAgent(agent, context).getModels()[0]!, getPlayback),
    fallback: [],
    tools: (context: unknown) =>
      listTools(agent, context, getPlayback()).map((tool) => createRecordedTool(tool, getPlayback)),
    resultPaging: false,
    idleTimeout: undefined,
    ...selectModelHooks(agent),
  };
}

/** The recorded results have passed the tool hooks already. */
function selectModelHooks({ hooks }: AnyAgent): Pick<AnyAgent, 'hooks'> | undefined {
  return (
    hooks && {
      hooks: {
        beforeModelCall: hooks.beforeModelCall?.bind(hooks),
        afterModelCall: hooks.afterModelCall?.bind(hooks),
      },
    }
  );
}

function wrapModel(model: Model, getPlayback: GetPlayback): Model {
  const { provider, id, settings, canForceTools } = model;
  return {
    ...model,
    provider,
    id,
    canForceTools,
    settings: { ...settings, retry: settings.retry ?? MODEL_RETRY },
    problems: (prompt) => model.problems(prompt),
    getSecrets: () => model.getSecrets?.() ?? [],
    generate(request, call) {
      const generate = (): Promise<ModelReply> => model.generate(request, call);
      return request.instructions.includes(SUMMARY_INSTRUCTIONS)
        ? generate()
        : getPlayback().getReply(generate);
    },
  };
}

/** No source is contacted. The first one stands for each recorded tool that the agent does not define. */
function listTools(agent: AnyAgent, context: unknown, { exported }: Playback): readonly ToolDeclaration[] {
  const items = addPagingTool(
    agent,
    new BoundAgent({ ...agent, handoffs: undefined }, context).getTools() as Tool[],
  );
  const sourceIndex = items.findIndex(isToolSource);
  const tools = items.filter((item) => !isToolSource(item));
  if (sourceIndex < 0) return tools;
  const recorded = new Map(
    exported.prompts.flatMap((prompt) => prompt.tools).map((tool) => [tool.name, tool]),
  );
  for (const { name } of addHandoffTools(agent, tools)) recorded.delete(name);
  const sourceTools = [...recorded.values()].map(({ inputSchema, ...tool }) => ({
    ...tool,
    input: jsonSchema(inputSchema),
  }));
  return [...tools.slice(0, sourceIndex), ...sourceTools, ...tools.slice(sourceIndex)];
}

type ToolDeclaration = Pick<Tool, 'name' | 'description' | 'input'>;

/** As a `read` it gets no duplicate check, whose results the recording has. Only an amended call gets an approval. */
function createRecordedTool({ name, description, input }: ToolDeclaration, getPlayback: GetPlayback): Tool {
  const tool: Tool = {
    name,
    description,
    input,
    effect: 'read',
    retry: { maximumAttempts: 1 },
    maxResultChars: LIMITS.resultChars,
    approval: { when: (parsedInput) => getPlayback().isAmended(tool, parsedInput) },
    run: (parsedInput) => getPlayback().answerCall(tool, parsedInput),
  };
  return tool;
}
