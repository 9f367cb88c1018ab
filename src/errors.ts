/** What kind of trouble it is. The API turns this into a status, and the command into an exit code. */
export type ErrorKind = 'invalid' | 'not-found' | 'conflict' | 'unavailable' | 'failed';

/** An error meant for a person: the cause, then what to do about it. */
export class QuorateError extends Error {
  override readonly name: string = 'QuorateError';
  readonly kind: ErrorKind;
  readonly remedy: string | undefined;

  constructor(kind: ErrorKind, cause: string, remedy?: string, options?: ErrorOptions) {
    super(cause, options);
    this.kind = kind;
    this.remedy = remedy;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error ? String(error.code) : undefined;
}
