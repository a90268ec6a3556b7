import { useRef, useState } from 'preact/hooks';

interface Action {
  isPending: boolean;
  error?: Error;
  /** Ignored while an earlier call is pending. */
  run: (action: () => unknown) => void;
}

export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, 'run'>>({ isPending: false });
  const isRunning = useRef(false);
  const runAction = async (action: () => unknown): Promise<void> => {
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ isPending: true });
    try {
      await action();
      setState({ isPending: false });
    } catch (error) {
      setState({ isPending: false, error: error as Error });
    }
    isRunning.current = false;
  };
  return { ...state, run: (action) => void runAction(action) };
}
