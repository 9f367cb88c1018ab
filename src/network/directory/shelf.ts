import type { Logger } from 'pino';
import { messageOf } from '../../errors.ts';
import { Turns } from '../../turns.ts';
import { hashOf } from '../changes.ts';
import { recordSchema, type SlotRecord } from './records.ts';

export interface DirectoryStorage {
  entries(): AsyncIterable<[string, Uint8Array]>;
  put(key: string, value: Uint8Array): Promise<void>;
  del(key: string): Promise<void>;
}

/** Keeps records across restarts. The members can supply them all again, so a failure is only logged. */
export class Shelf {
  readonly #storage: DirectoryStorage;
  readonly #log: Logger;
  readonly #turns = new Turns(1);

  constructor(storage: DirectoryStorage, log: Logger) {
    this.#storage = storage;
    this.#log = log;
  }

  /** Deletes what is damaged or of another network. */
  async load(network: string): Promise<SlotRecord[]> {
    const records: SlotRecord[] = [];
    await this.#inTurn(async () => {
      const useless: string[] = [];
      for await (const [key, value] of this.#storage.entries()) {
        const record = unpack(network, value);
        if (record !== undefined && keyOf(record) === key) records.push(record);
        else useless.push(key);
      }
      for (const key of useless) await this.#storage.del(key);
    });
    return records;
  }

  put(network: string, records: SlotRecord[]): Promise<void> {
    return this.#inTurn(async () => {
      for (const record of records) await this.#storage.put(keyOf(record), pack(network, record));
    });
  }

  delete(records: SlotRecord[]): Promise<void> {
    return this.#inTurn(async () => {
      for (const record of records) await this.#storage.del(keyOf(record));
    });
  }

  settled(): Promise<void> {
    return this.#inTurn(() => Promise.resolve());
  }

  #inTurn(work: () => Promise<void>): Promise<void> {
    return this.#turns.run(work).catch((error: unknown) => {
      this.#log.warn({ cause: messageOf(error) }, "could not use the directory's storage");
    });
  }
}

function keyOf({ by, slot }: SlotRecord): string {
  return `${by}/${slot}`;
}

/** A checksum finds rot at a small part of the cost of checking each signature at every start. */
function pack(network: string, record: SlotRecord): Uint8Array {
  const json = JSON.stringify(record);
  return Buffer.from(`${hashOf(network + json)}\n${json}`);
}

function unpack(network: string, value: Uint8Array): SlotRecord | undefined {
  const [checksum, json = ''] = Buffer.from(value).toString().split('\n', 2);
  return checksum === hashOf(network + json) ? recordSchema.safeParse(JSON.parse(json)).data : undefined;
}
