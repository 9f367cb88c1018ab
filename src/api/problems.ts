/** Errors on the wire, as RFC 9457 problem details. */
import { STATUS_CODES } from 'node:http';
import { QuorateError, type ErrorKind } from '../errors.ts';

export interface Problem {
  title: string;
  status: number;
  detail: string;
  remedy?: string;
}

const STATUSES: Record<ErrorKind, number> = {
  invalid: 400,
  'not-found': 404,
  conflict: 409,
  failed: 500,
  unavailable: 503,
};

export function problem(status: number, detail: string, remedy?: string): Problem {
  return { title: STATUS_CODES[status] ?? 'Error', status, detail, remedy };
}

export function problemOf({ kind, message, remedy }: QuorateError): Problem {
  return problem(STATUSES[kind], message, remedy);
}

export function errorOf({ status, detail, remedy }: Problem): QuorateError {
  const kind = (Object.keys(STATUSES) as ErrorKind[]).find((candidate) => STATUSES[candidate] === status);
  return new QuorateError(kind ?? 'failed', detail, remedy);
}
