/** A set of whole numbers, as sorted, disjoint `[first, last]` pairs. */
export type Ranges = readonly (readonly [number, number])[];

export const NO_RANGES: Ranges = [];

/** A set of a node's ordinals, at a bit for each up to the highest. */
export class Ordinals {
  readonly #words: number[] = [];

  add(ordinal: number): void {
    while (this.#words.length <= ordinal >>> 5) this.#words.push(0);
    this.#words[ordinal >>> 5]! |= 1 << ordinal;
  }

  has(ordinal: number): boolean {
    return ((this.#words[ordinal >>> 5] ?? 0) & (1 << ordinal)) !== 0;
  }

  ranges(): Ranges {
    if (this.#words.length === 0) return NO_RANGES;
    const ranges: [number, number][] = [];
    for (let ordinal = 0; ordinal < 32 * this.#words.length; ordinal++)
      if (this.has(ordinal)) extend(ranges, ordinal, ordinal);
    return ranges;
  }
}

export function rangesOf(ordinals: Iterable<number>): Ranges {
  const set = new Ordinals();
  for (const ordinal of ordinals) set.add(ordinal);
  return set.ranges();
}

export function union(a: Ranges, b: Ranges): Ranges {
  if (contains(a, b)) return a;
  if (contains(b, a)) return b;
  return joined([...a, ...b]);
}

/** From pairs that are in any order, and may overlap. */
export function joined(pairs: Ranges): Ranges {
  const ranges: [number, number][] = [];
  for (const [first, last] of pairs.toSorted((x, y) => x[0] - y[0])) extend(ranges, first, last);
  return ranges;
}

export function intersection(a: Ranges, b: Ranges): Ranges {
  const common = new Ordinals();
  for (const [first, last] of a)
    for (let number = first; number <= last; number++) if (includes(b, number)) common.add(number);
  return common.ranges();
}

function extend(ranges: [number, number][], first: number, last: number): void {
  const open = ranges.at(-1);
  if (open && first <= open[1] + 1) open[1] = Math.max(open[1], last);
  else ranges.push([first, last]);
}

export function includes(ranges: Ranges, number: number): boolean {
  const range = ranges[firstWhere(ranges.length, (index) => ranges[index]![1] >= number)];
  return range !== undefined && range[0] <= number;
}

export function contains(outer: Ranges, inner: Ranges): boolean {
  if (outer === inner) return true;
  let index = 0;
  return inner.every(([first, last]) => {
    while (index < outer.length && outer[index]![1] < last) index++;
    return index < outer.length && outer[index]![0] <= first;
  });
}

export function sizeOf(ranges: Ranges): number {
  return ranges.reduce((size, [first, last]) => size + last - first + 1, 0);
}

/** Binary search: the first index at which `reached` holds, given that it holds from there on. */
export function firstWhere(count: number, reached: (index: number) => boolean): number {
  let low = 0;
  let high = count;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (reached(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
