import { setMaxListeners } from 'node:events';

/**
 * Runs `work` with a signal that aborts with any of `signals`, or after `timeoutMs` with a `TimeoutError`.
 * `AbortSignal.any` will not do: on Node 20 it leaks through long-lived signals, and can lose a timeout.
 */
export async function withDeadline<T>(
  timeoutMs: number,
  signals: (AbortSignal | undefined)[],
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const parents = signals.filter((signal) => signal !== undefined);
  const follow = (): void => controller.abort(parents.find((signal) => signal.aborted)?.reason);
  for (const signal of parents) signal.throwIfAborted();
  setMaxListeners(Infinity, controller.signal, ...parents);
  for (const signal of parents) signal.addEventListener('abort', follow);
  const timer = setTimeout(
    () => controller.abort(new DOMException(`timed out after ${timeoutMs / 1000} s`, 'TimeoutError')),
    timeoutMs,
  );
  try {
    return await work(controller.signal);
  } finally {
    clearTimeout(timer);
    for (const signal of parents) signal.removeEventListener('abort', follow);
  }
}

export function isTimeout(error: unknown): boolean {
  return error instanceof Error && error.name === 'TimeoutError';
}
