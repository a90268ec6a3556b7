import { z } from 'zod';

/**
 * - `chat`: talk to the exposed agents, and read one's own conversations.
 * - `operate`: also read every detail of the tenant's conversations, decide approvals and delete.
 * - `admin`: routes that concern the whole installation. It includes neither of the others.
 */
export const RIGHTS = ['chat', 'operate', 'admin'] as const;
export type Right = (typeof RIGHTS)[number];

/** The identity that a credential authenticates. */
export interface Identity {
  tenant: string;
  user: string;
  /** Default: `['chat']`. */
  rights?: Right[];
  /** Matched against the `roles` of an approval. */
  roles?: string[];
}

export type Principal = Required<Identity>;

/** Returns undefined if the credential is missing or invalid. Must not read the body. */
export type Authenticate = (request: Request) => Identity | undefined | Promise<Identity | undefined>;

export const ownerName = z
  .string()
  .max(256)
  .refine((name) => name.trim() !== '' && name.isWellFormed(), 'Must be text that is not blank');

export const principalSchema = z.object({
  tenant: ownerName,
  user: ownerName,
  rights: z.array(z.enum(RIGHTS)).default(['chat']),
  roles: z.array(z.string().trim().min(1)).default([]),
});

export function hasRight({ rights }: Principal, right: Right): boolean {
  return rights.includes(right) || (right === 'chat' && rights.includes('operate'));
}
