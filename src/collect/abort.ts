export interface Abortable {
  abort(reason: unknown): void;
}

const watchers = new WeakMap<AbortSignal, Set<Abortable>>();

/** Members of this set are aborted with the signal. One listener serves them all: one each costs too much. */
export function abortedWith(signal: AbortSignal): Set<Abortable> {
  const existing = watchers.get(signal);
  if (existing) return existing;
  const members = new Set<Abortable>();
  watchers.set(signal, members);
  signal.addEventListener('abort', () => members.forEach((member) => member.abort(signal.reason)));
  return members;
}

/** Resolves after the delay, or as soon as the signal is aborted. */
export function pause(delayMs: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const members = abortedWith(signal);
    const timer = setTimeout(wake, delayMs);
    const member = { abort: wake };
    members.add(member);

    function wake(): void {
      clearTimeout(timer);
      members.delete(member);
      resolve();
    }
  });
}
