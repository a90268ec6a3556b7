import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import { authenticationEvents, getCredential, getJson, hasErrorCode, setCredential } from './api';
import { LoadStatus, PageTitle } from './components/feedback';
import { ActionForm, Field, type FormValues } from './components/forms';
import { useResource } from './hooks/use-resource';
import { PrincipalContext } from './session';
import { Shell } from './shell';
import type { Principal } from './types';

/** `perdure dev` changes the list of agents when it reloads. */
const POLL_INTERVAL_MS = 5_000;

export function App(): VNode {
  const [isSignedOut, setIsSignedOut] = useState(false);
  useEffect(() => authenticationEvents.addEventListener('unauthenticated', () => setIsSignedOut(true)), []);
  return isSignedOut ? (
    <SignInPage onSignedIn={() => setIsSignedOut(false)} />
  ) : (
    <Session onRejected={() => setIsSignedOut(true)} />
  );
}

/** Without a stored credential, the request has only the application's cookies. */
function Session({ onRejected }: { onRejected: () => void }): VNode {
  const principal = useResource((signal) => getJson<Principal>('me', signal), POLL_INTERVAL_MS);
  const { data, error } = principal;
  useEffect(() => {
    if (hasErrorCode(error, 'not_allowed')) onRejected();
  }, [error]);
  if (!data)
    return (
      <main>
        <LoadStatus {...principal} />
      </main>
    );
  return (
    <PrincipalContext.Provider value={data}>
      <Shell key={JSON.stringify([data.tenant, data.user])} />
    </PrincipalContext.Provider>
  );
}

function SignInPage({ onSignedIn }: { onSignedIn: () => void }): VNode {
  const [hasExpired] = useState(getCredential() !== null);
  const signIn = async ({ credential = '' }: FormValues): Promise<void> => {
    if (!/^[ -~]+$/.test(credential.trim()))
      throw new Error('An API key or a token has only ASCII characters.');
    setCredential(credential.trim());
    await getJson('me').catch((error: unknown) => {
      setCredential(undefined);
      throw error;
    });
    onSignedIn();
  };
  // A deferred effect could run after a sign-in, and would remove its credential.
  useLayoutEffect(() => setCredential(undefined), []);
  return (
    <main class="narrow">
      <div class="card stack">
        <PageTitle text="Sign in" />
        {hasExpired && <p class="notice warning">Your credential is no longer valid.</p>}
        <ActionForm submitLabel="Sign in" onSubmit={signIn}>
          <Field label="API key or token" name="credential" type="password" isRequired />
        </ActionForm>
        <p class="muted">
          It is stored until you close this tab. If your application has its own login, sign in there and
          reload this page.
        </p>
      </div>
    </main>
  );
}
