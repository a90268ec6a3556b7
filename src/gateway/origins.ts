import type { MiddlewareHandler } from 'hono';
import { Problem } from './problem';

export function isLoopback(hostname: string): boolean {
  return ['localhost', '127.0.0.1', '::1', '[::1]'].includes(hostname);
}

/** Prevents cross-site requests that use a visitor's cookies or loopback access. */
export function rejectForeignOrigins(allowed: readonly string[]): MiddlewareHandler {
  return ({ req }, next) => {
    const origin = req.header('origin');
    const isSameOrigin = origin === undefined || URL.parse(origin)?.host === new URL(req.url).host;
    if (!isSameOrigin && !allowed.includes(origin)) throw new Problem('foreign_origin');
    return next();
  };
}

/** Prevents DNS rebinding to 127.0.0.1. */
export const rejectForeignHosts: MiddlewareHandler = ({ req }, next) => {
  if (!isLoopback(new URL(req.url).hostname)) throw new Problem('foreign_host');
  return next();
};
