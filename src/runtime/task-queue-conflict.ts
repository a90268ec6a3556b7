// A worker's identity lists digests of its agents' names, so that the next worker can compare its own.
import type { Client } from '@temporalio/client';
import { hash } from 'node:crypto';
import { getElapsedMs } from '../temporal/timestamps';

const DIGESTS_PATTERN = / perdure-agents=(\S+)/;
const DIGEST_LENGTH = 3;
/** Many history events repeat the identity, so it holds only the lowest digests. */
const MAX_DIGESTS = 12;
/** A live worker renews its poll every minute. */
const MAX_POLLER_AGE_MS = 75_000;
const DESCRIBE_TIMEOUT_MS = 2_000;

export function appendAgentDigests(identity: string, agentNames: readonly string[]): string {
  return `${identity} perdure-agents=${computeDigests(agentNames).slice(0, MAX_DIGESTS).join()}`;
}

/**
 * Describes a conflict with a poller if each has an agent that the other lacks, which a deploy that only
 * adds or only removes agents does not cause. It is no reason to fail the start: a rename looks the same.
 */
export async function findTaskQueueConflict(
  client: Client,
  taskQueue: string,
  agentNames: readonly string[],
): Promise<string | undefined> {
  const { pollers } = await client.withDeadline(Date.now() + DESCRIBE_TIMEOUT_MS, () =>
    client.workflowService.describeTaskQueue({
      namespace: client.options.namespace,
      taskQueue: { name: taskQueue },
    }),
  );
  const ownDigests = computeDigests(agentNames);
  const conflicting = pollers.find(({ identity, lastAccessTime }) => {
    const otherDigests = DIGESTS_PATTERN.exec(identity ?? '')?.[1]?.split(',');
    if (!otherDigests || getElapsedMs(lastAccessTime) > MAX_POLLER_AGE_MS) return false;
    const isListed = (digest: string): boolean =>
      otherDigests.length < MAX_DIGESTS || digest <= otherDigests.at(-1)!;
    const [own, other] = [new Set(ownDigests.filter(isListed)), new Set(otherDigests)];
    return !other.isSubsetOf(own) && (own.size === 0 || !own.isSubsetOf(other));
  });
  if (!conflicting) return undefined;
  const [workerName] = conflicting.identity!.split(DIGESTS_PATTERN);
  return (
    `Task queue conflict: worker "${workerName}" polls task queue "${taskQueue}" with other agents than this worker. ` +
    'A turn that reaches a worker without its agent fails as unknown_agent. ' +
    'Unless one worker is replacing the other, give each application its own PERDURE_TASK_QUEUE.'
  );
}

function computeDigests(agentNames: readonly string[]): string[] {
  return agentNames.map((name) => hash('sha256', name, 'base64url').slice(0, DIGEST_LENGTH)).sort();
}
