import type { SlotRecord } from './records.ts';
import { HOLDING_SLOTS, marksIn, offersIn, placeOf, SLOTS, type Offer } from './slots.ts';
import { pathOf, Tree } from './tree.ts';

/** One record for each member and slot, in memory, and what they say. */
export class Table {
  readonly tree = new Tree();
  readonly #slots = Array.from({ length: SLOTS }, () => new Map<string, SlotRecord>());
  /** By slot, then mark. A slot's index is made when it is first asked after a change. */
  readonly #holders = new Map<number, Map<string, string[]>>();

  get(by: string, slot: number): SlotRecord | undefined {
    return this.#slots[slot]?.get(by);
  }

  records(): SlotRecord[] {
    return this.#slots.flatMap((slot) => [...slot.values()]);
  }

  set(record: SlotRecord): void {
    this.#slots[record.slot]?.set(record.by, record);
    this.tree.set(pathOf(record), record);
    this.#holders.delete(record.slot);
  }

  delete(record: SlotRecord): void {
    this.#slots[record.slot]?.delete(record.by);
    this.tree.set(pathOf(record), undefined);
    this.#holders.delete(record.slot);
  }

  holders(au: string): readonly string[] {
    const { holdingSlot, mark } = placeOf(au);
    return (this.#holders.get(holdingSlot) ?? this.#index(holdingSlot)).get(mark) ?? [];
  }

  offers(except: string): (Offer & { by: string })[] {
    return this.#slots
      .slice(HOLDING_SLOTS)
      .flatMap((slot) => [...slot.values()].filter(({ by }) => by !== except))
      .flatMap(({ by, body }) => offersIn(body).map(({ id, source }) => ({ id, source, by })));
  }

  #index(slot: number): Map<string, string[]> {
    const index = new Map<string, string[]>();
    for (const { by, body } of this.#slots[slot]?.values() ?? []) {
      for (const mark of marksIn(body)) {
        const holders = index.get(mark);
        if (holders === undefined) index.set(mark, [by]);
        else holders.push(by);
      }
    }
    this.#holders.set(slot, index);
    return index;
  }
}
