import type { Route } from '../route';
import { aiSdkRoutes } from './ai-sdk';
import { approvalRoutes } from './approvals';
import { auditRoutes } from './audit';
import { branchingRoutes } from './branching';
import { codecRoutes } from './codec';
import { conversationRoutes } from './conversations';
import { eventPageRoutes } from './event-pages';
import { eventRoutes } from './events';
import { failedHookRoutes } from './failed-hooks';
import { fileRoutes } from './files';
import { outcomeRoutes } from './outcomes';
import { pendingCallRoutes } from './pending-calls';
import { principalRoutes } from './principal';
import { reminderRoutes } from './reminders';
import { sharedBudgetRoutes } from './shared-budgets';
import { takeoverRoutes } from './takeover';
import { turnRoutes } from './turns';

/** Every route that takes a principal's credential. */
export const ROUTES: readonly Route[] = [
  ...turnRoutes,
  ...conversationRoutes,
  ...eventRoutes,
  ...eventPageRoutes,
  ...principalRoutes,
  ...fileRoutes,
  ...approvalRoutes,
  ...pendingCallRoutes,
  ...reminderRoutes,
  ...takeoverRoutes,
  ...branchingRoutes,
  ...auditRoutes,
  ...outcomeRoutes,
  ...failedHookRoutes,
  ...sharedBudgetRoutes,
  ...aiSdkRoutes,
  ...codecRoutes,
];
