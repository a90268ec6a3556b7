import type { ComponentChild, VNode } from 'preact';
import { Badge, Time } from '../components/feedback';
import { VisibleText } from '../components/text';
import { formatCost } from '../format';
import type { ConversationDetails } from '../types';

export function Summary({ details }: { details: ConversationDetails }): VNode {
  const { user, agent, activeAgent, startedAt, lastTurnStatus, usage, temporalUiUrl } = details;
  const rows: Record<string, ComponentChild> = {
    User: user && <VisibleText text={user} />,
    Agent: activeAgent ? `${activeAgent} (first ${agent})` : agent,
    Started: <Time value={startedAt} />,
    'Last turn': lastTurnStatus && <Badge value={lastTurnStatus} />,
    'Input tokens': usage && (usage.inputTokens + usage.cacheWriteTokens).toLocaleString('en'),
    'Cached tokens': usage?.cacheReadTokens.toLocaleString('en'),
    'Output tokens': usage?.outputTokens.toLocaleString('en'),
    Cost: usage && (usage.cost === undefined ? 'No price is set' : formatCost(usage.cost)),
  };
  return (
    <section class="card stack" aria-label="Details">
      <h2>Details</h2>
      <dl class="fields">
        {Object.entries(rows).map(
          ([label, value]) =>
            value && (
              <div key={label}>
                <dt>{label}</dt>
                <dd>{value}</dd>
              </div>
            ),
        )}
      </dl>
      {temporalUiUrl && (
        <a href={temporalUiUrl} target="_blank" rel="noreferrer">
          Open in the Temporal UI
        </a>
      )}
    </section>
  );
}
