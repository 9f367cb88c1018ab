import { QuorateError } from '../errors.ts';

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/i;
const WAYBACK_TIME = /^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)$/;

export function isoTime(at: number): string {
  return new Date(at).toISOString();
}

/** The last millisecond that the text covers, so that a date takes in all of its day. With no zone it is UTC. */
export function parseMoment(text: string): number {
  const [, date, time = '', zone = 'Z'] =
    ISO_TIME.exec(text.trim().replace(WAYBACK_TIME, '$1-$2-$3T$4:$5:$6')) ?? [];
  const clock = time.length > 8 ? time : time + '23:59:59.999'.slice(time.length);
  const at = Date.parse(`${date}T${clock}${zone.toUpperCase()}`);
  // The parser would take 30 February for a day in March.
  if (!Number.isNaN(at) && isoTime(Date.parse(date!)).startsWith(date!)) return at;
  throw new QuorateError(
    'invalid',
    `${JSON.stringify(text)} is not a time.`,
    'Write it as 2026-03-31, or as 2026-03-31T14:00:00Z.',
  );
}
