import type { VNode } from 'preact';
import { CONVERSATION_STATES } from '../../../core/status';
import { TURN_STATUSES } from '../../../core/turn-result';
import { appendQuery } from '../api';
import { Field, readFormValues, type FormValues } from '../components/forms';
import { formatLabel } from '../format';
import { usePrincipal } from '../session';

function createOptions(values: Iterable<string>, getLabel = formatLabel): [string, string][] {
  return [['', 'Any'], ...[...values].map((value): [string, string] => [value, getLabel(value)])];
}

/** The filter is stored in the URL, so it survives a reload and can be shared. */
export function FilterForm({ filter }: { filter: FormValues }): VNode {
  const { agents, isOperator } = usePrincipal();
  const bindField = (name: string): { name: string; defaultValue?: string } => ({
    name,
    defaultValue: filter[name],
  });
  const agentNames = new Set(filter.agent ? [...agents, filter.agent] : agents);
  return (
    <form
      class="card filter-form"
      aria-label="Filter"
      onSubmit={(event) => {
        event.preventDefault();
        location.hash = appendQuery('#/conversations', readFormValues(event.currentTarget));
      }}
    >
      <Field label="Agent" options={createOptions(agentNames, String)} {...bindField('agent')} />
      <Field label="State" options={createOptions(CONVERSATION_STATES)} {...bindField('state')} />
      <Field label="Last turn" options={createOptions(TURN_STATUSES)} {...bindField('lastTurnStatus')} />
      {isOperator && <Field label="User" {...bindField('user')} />}
      <Field label="Started after" type="datetime-local" {...bindField('startedSince')} />
      <Field label="Started before" type="datetime-local" {...bindField('startedBefore')} />
      <div class="row">
        <button class="primary">Filter</button>
        {Object.keys(filter).length > 0 && <a href="#/conversations">Clear</a>}
      </div>
    </form>
  );
}
