export const QUIET_HOURS = /^([01]?\d|2[0-3]):([0-5]\d) ?[-–] ?([01]?\d|2[0-4]):([0-5]\d)$/;

/** Each span is `HH:MM-HH:MM` in the machine's time zone, and may run past midnight. */
export function isQuiet(spans: string[], now: Date): boolean {
  const minute = now.getHours() * 60 + now.getMinutes();
  return spans.some((span) => {
    const [fromHour, fromMinute, toHour, toMinute] = QUIET_HOURS.exec(span)!.slice(1).map(Number) as [
      number,
      number,
      number,
      number,
    ];
    const [from, to] = [fromHour * 60 + fromMinute, toHour * 60 + toMinute];
    return from <= to ? from <= minute && minute < to : minute >= from || minute < to;
  });
}
