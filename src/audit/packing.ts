import type { Clock } from './ports.ts';

const ITEMS_PER_TURN = 1024;

/** Splits items, in order, into groups within a weight and a count. An item over the weight goes alone. */
export function packed<T>(
  items: Iterable<T>,
  weigh: (item: T) => number,
  mostWeight: number,
  mostItems: number = Infinity,
): T[][] {
  const groups: T[][] = [];
  let weight = 0;
  for (const item of items) {
    const itemWeight = weigh(item);
    const group = groups.at(-1);
    if (group && weight + itemWeight <= mostWeight && group.length < mostItems) {
      group.push(item);
      weight += itemWeight;
    } else {
      groups.push([item]);
      weight = itemWeight;
    }
  }
  return groups;
}

export function pagesOf<T>(items: Iterable<T>, size: number): T[][] {
  return packed(items, () => 1, size);
}

/** `Map.groupBy`, which Node.js 20 lacks. */
export function groupedBy<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** Lets the node answer others between one stretch of a long loop and the next. */
export async function inTurns<T>(clock: Clock, items: Iterable<T>, work: (item: T) => void): Promise<void> {
  let count = 0;
  for (const item of items) {
    work(item);
    if (++count % ITEMS_PER_TURN === 0) await new Promise<void>((resolve) => clock.after(0, resolve));
  }
}

/** Works through the items with several under way at once. After a failure no more start, and it is thrown once all have ended. */
export async function inParallel<T>(
  items: readonly T[],
  width: number,
  work: (item: T) => Promise<void>,
): Promise<void> {
  let next = 0;
  const failures: unknown[] = [];
  const lane = async (): Promise<void> => {
    try {
      while (next < items.length && failures.length === 0) await work(items[next++]!);
    } catch (error) {
      failures.push(error);
    }
  };
  await Promise.all(Array.from({ length: Math.min(width, items.length) }, lane));
  if (failures.length > 0) throw failures[0];
}
