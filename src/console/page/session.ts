import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Principal } from './types';

export const PrincipalContext = createContext<Principal | undefined>(undefined);

export function usePrincipal(): Principal & { isOperator: boolean } {
  const principal = useContext(PrincipalContext)!;
  return { ...principal, isOperator: principal.rights.includes('operate') };
}
