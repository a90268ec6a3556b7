import { LRUCache } from 'lru-cache';
import { ModelError } from '../../providers/contract';

const PROBE_INTERVAL_MS = 30_000;

/** The models that this worker has seen fail, so that later steps go to the fallback without waiting. */
export class CircuitBreaker {
  private readonly openCircuits = new LRUCache<string, { error: ModelError; probeAt: number }>({
    max: 1_000,
  });

  constructor(private readonly probeIntervalMs = PROBE_INTERVAL_MS) {}

  isOpen(key: string): boolean {
    return this.openCircuits.has(key);
  }

  /** Throws the error that opened the circuit, unless a probe is due. The caller's request is then that probe. */
  checkCircuit(key: string): void {
    const circuit = this.openCircuits.get(key);
    if (!circuit) return;
    const { code, message, retryable, retryAfterMs } = circuit.error;
    const remainingMs = circuit.probeAt - Date.now();
    if (remainingMs > 0)
      throw new ModelError(code, message, {
        retryable,
        retryAfterMs: retryAfterMs && Math.min(retryAfterMs, remainingMs),
      });
    circuit.probeAt = Date.now() + this.probeIntervalMs;
  }

  openCircuit(key: string, error: ModelError): void {
    this.openCircuits.set(key, { error, probeAt: Date.now() + (error.retryAfterMs ?? this.probeIntervalMs) });
  }

  closeCircuit(key: string): void {
    this.openCircuits.delete(key);
  }
}
