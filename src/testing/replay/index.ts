// Replays exported conversations on a test environment, and reports how they differ from their recordings.
import { randomUUID } from 'node:crypto';
import { Context } from '@temporalio/activity';
import { z } from 'zod';
import { getWorkflowExecution } from '../../activities/workflow-execution';
import type { AnyAgent } from '../../agents/agent';
import { checkSettings } from '../../agents/schema';
import { PerdureError, type ErrorCode } from '../../core/errors';
import {
  createMethodsSchema,
  createOptionsSchema,
  functionSchema,
  optionalString,
  type OptionsShape,
} from '../../core/options-schema';
import { getSafeMessage } from '../../core/redaction';
import { addUsage, createEmptyUsage, type Usage } from '../../core/usage';
import type { Model } from '../../providers/contract';
import type { ConversationExport } from '../../sdk';
import { startTestEnvironment, type TestEnvironment } from '../environment';
import { compareTurn, type Difference, type TurnComparison } from './compare';
import { parseExport } from './export-schema';
import { Playback } from './playback';
import { checkFileContents, createRecording, type Recording } from './recording';
import { createReplayAgent } from './replay-agent';

export interface ReplayOptions {
  /** Default: the agent's own. `recorded` returns the recorded replies, and calls no provider. */
  model?: Model | 'recorded';
  /** The targets of the agent's handoffs. */
  agents?: readonly AnyAgent[];
  /** Makes another wording of an answer a difference. Default false. */
  compareText?: boolean;
  /** What it throws becomes a difference. */
  assert?: (report: ReplayReport) => unknown;
  /** A Temporal server to use. Default: an embedded one. */
  address?: string;
}

export interface ReplayReport {
  /** That of the recorded conversation. */
  id: string;
  passed: boolean;
  differences: Difference[];
  turns: TurnComparison[];
  usage: { recorded: Usage; replayed: Usage };
}

const OPTIONS_SCHEMA = createOptionsSchema({
  model: z
    .union(
      [z.literal('recorded'), createMethodsSchema('generate', 'problems')],
      "Expected a model, or 'recorded'",
    )
    .optional(),
  agents: z.array(z.unknown()).optional(),
  compareText: z.boolean().optional(),
  assert: functionSchema.optional(),
  address: optionalString,
} satisfies OptionsShape<ReplayOptions>);

/** Sends the export's messages to `agent`, and answers its calls from the recording. No tool runs. */
export async function replayConversation(
  agent: AnyAgent,
  exported: ConversationExport,
  options: ReplayOptions = {},
): Promise<ReplayReport> {
  checkSettings("replayConversation's options", OPTIONS_SCHEMA, options);
  readRecording(exported, options);
  const otherAgents = (options.agents ?? []).filter((other) => other?.name !== agent?.name);
  await using replayer = await Replayer.start({ ...options, agents: [agent, ...otherAgents] });
  return await replayer.replay(agent.name, exported);
}

/** Throws unless `exported` can be replayed. */
export function readRecording(exported: unknown, { model }: Pick<ReplayOptions, 'model'>): Recording {
  const parsed = parseExport(exported);
  if (model !== 'recorded') checkFileContents(parsed);
  return createRecording(parsed);
}

/** One server and one worker for any number of concurrent replays. */
export class Replayer implements AsyncDisposable {
  private constructor(
    private readonly environment: TestEnvironment,
    private readonly playbacks: Map<string, Playback>,
    private readonly options: ReplayOptions,
  ) {}

  static async start(options: ReplayOptions & { agents: readonly AnyAgent[] }): Promise<Replayer> {
    const playbacks = new Map<string, Playback>();
    const getPlayback = (): Playback => playbacks.get(getWorkflowExecution(Context.current()).workflowId)!;
    const environment = await startTestEnvironment({
      address: options.address,
      agents: options.agents.map((agent) => createReplayAgent(agent, options.model, getPlayback)),
      model: (agent) => agent.model as Model,
      notify: (item) => (item.type === 'approval' ? getPlayback().amendCall(item) : undefined),
    });
    return new Replayer(environment, playbacks, options);
  }

  async replay(agentName: string, exported: ConversationExport): Promise<ReplayReport> {
    const { history, turns } = readRecording(exported, this.options);
    const chat = this.environment.client.conversation(agentName, `replay-${randomUUID()}`, {
      context: exported.context,
      history: history.length > 0 ? history : undefined,
    });
    const playback = new Playback(chat, exported);
    this.playbacks.set(chat.id, playback);
    try {
      for (const turn of turns) {
        const { error } = await playback.playTurn(turn);
        if (error && SETUP_ERROR_CODES.includes(error.code))
          throw new PerdureError(error.code as ErrorCode, error.message);
      }
      const replayedTurns = new Map((await chat.export()).turns.map((turn) => [turn.id, turn]));
      await chat.close();
      const comparisons = turns.map(({ id, firstMessage, result, calls }): TurnComparison => {
        const replayed = replayedTurns.get(id)!;
        return {
          id,
          message: firstMessage.text,
          recorded: { ...result, calls },
          replayed: { ...replayed.result!, calls: replayed.calls },
        };
      });
      return await createReport(playback, comparisons, this.options);
    } finally {
      this.playbacks.delete(chat.id);
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.environment.stop();
  }
}

/** With these, the agent cannot take the conversation at all. */
const SETUP_ERROR_CODES = ['unknown_agent', 'invalid_agent', 'invalid_context', 'invalid_history'];

async function createReport(
  { exported, truncatedTurnIds }: Playback,
  turns: TurnComparison[],
  { compareText, assert }: ReplayOptions,
): Promise<ReplayReport> {
  const differences = turns.flatMap((turn) =>
    compareTurn(turn, { compareText, isTruncated: truncatedTurnIds.has(turn.id) }),
  );
  const sumUsage = (side: 'recorded' | 'replayed'): Usage =>
    turns.reduce((sum, turn) => addUsage(sum, turn[side].usage), createEmptyUsage());
  const usage = { recorded: sumUsage('recorded'), replayed: sumUsage('replayed') };
  const report = { id: exported.id, passed: differences.length === 0, differences, turns, usage };
  try {
    await assert?.(report);
  } catch (error) {
    differences.push({ type: 'assertion', message: getSafeMessage(error) });
  }
  return { ...report, passed: differences.length === 0 };
}
