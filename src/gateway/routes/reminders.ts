import { z } from 'zod';
import { Problem } from '../problem';
import { NO_CONTENT, defineRoute } from '../route';
import { idParams, name, reminder, userQuery } from '../schemas';
import { toReminderView } from '../views';

export const reminderRoutes = [
  defineRoute({
    name: 'listReminders',
    method: 'get',
    path: '/v1/conversations/{id}/reminders',
    summary: 'List your delayed messages or, as an operator, every reminder',
    right: 'chat',
    params: idParams,
    query: userQuery,
    replies: { 200: { description: 'By due time.', json: z.object({ reminders: z.array(reminder) }) } },
    async handle({ caller, params, query }) {
      const reminders = await (await caller.open(params.id, query.user)).chat.listReminders();
      return { json: { reminders: reminders.flatMap((item) => toReminderView(item, caller) ?? []) } };
    },
  }),
  defineRoute({
    name: 'cancelReminder',
    method: 'delete',
    path: '/v1/conversations/{id}/reminders/{reminderId}',
    summary: 'Cancel a reminder that you can list',
    right: 'chat',
    params: idParams.extend({ reminderId: name }),
    query: userQuery,
    replies: { 204: { description: 'The reminder is cancelled.' } },
    async handle({ caller, params, query }) {
      const { chat } = await caller.open(params.id, query.user);
      const target = (await chat.listReminders()).find(({ id }) => id === params.reminderId);
      if (!target || !toReminderView(target, caller))
        throw new Problem('not_found', 'There is no such reminder. It may be due or cancelled already.');
      await chat.cancelReminder(target.id);
      return NO_CONTENT;
    },
  }),
];
