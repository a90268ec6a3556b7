import { z } from 'zod';
import { RIGHTS } from '../principal';
import { defineRoute } from '../route';

export const principalRoutes = [
  defineRoute({
    name: 'getPrincipal',
    method: 'get',
    path: '/v1/me',
    summary: "Read the credential's principal, and the agents that it may talk to",
    right: 'chat',
    replies: {
      200: {
        description: 'The principal.',
        json: z.object({
          user: z.string(),
          rights: z.array(z.enum(RIGHTS)),
          agents: z.array(z.string()),
          tenant: z.string().optional().describe('For operators'),
          roles: z.array(z.string()).optional().describe('For operators'),
        }),
      },
    },
    handle({ caller }) {
      const { user, rights, tenant, roles } = caller.principal;
      const agents = caller.listAgents();
      return Promise.resolve({ json: { user, rights, agents, ...(caller.isOperator && { tenant, roles }) } });
    },
  }),
];
