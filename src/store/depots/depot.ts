/** A place for sealed segments besides the home volume: another disk, or a bucket. */
import { QuorateError } from '../../errors.ts';

export interface Listed {
  key: string;
  size: number;
}

/** Gives exactly the bytes asked for. */
export type Supply = (offset: number, length: number) => Promise<Buffer>;

/** What a depot would not delete. */
export interface Remains {
  /** What stays, and why. */
  reason: string;
  /** Whether it still shows among the depot's keys, and not only as old versions. */
  isListed: boolean;
}

/** A key is `NAME` or `FOLDER/NAME`. Undefined means that the depot answered, and has no such key. */
export interface Depot {
  /** Where it is, for people. It holds no secret. */
  readonly place: string;
  /** As in config.yaml. */
  readonly name: string;
  /** The keys in one folder, or in all folders. */
  list(folder?: string): AsyncIterable<Listed>;
  size(key: string): Promise<number | undefined>;
  /** Fewer bytes come only if the object ends too soon. */
  read(key: string, offset: number, length: number): Promise<Buffer | undefined>;
  /** The object appears whole and durable, or the key keeps what it had. */
  put(key: string, length: number, supply: Supply): Promise<void>;
  /** A versioned bucket keeps what the key had. */
  remove(key: string): Promise<void>;
  /** Deletes a key, or all in `FOLDER/`, with every old version. Its reason follows the depot's name in a sentence. */
  erase(path: string): Promise<Remains | undefined>;
  /** Infinity if it cannot say. */
  freeBytes(): Promise<number>;
  /** Set if its keys are files under this path, which workers can read for themselves. */
  readonly path?: string;
  close(): Promise<void>;
}

/** An outage. It says nothing of what the depot holds, so it must never become damage. */
export class DepotError extends QuorateError {
  override readonly name = 'DepotError';
  /** The segment that was being read, if one was. */
  key: string | undefined;

  constructor(cause: string, remedy: string) {
    super('unavailable', cause, remedy);
  }
}

/** Throws the error again, and notes in it which segment was being read. */
export function blaming(key: string): (error: unknown) => never {
  return (error) => {
    throw error instanceof DepotError ? Object.assign(error, { key }) : error;
  };
}

/** The subject of a sentence about it. */
export function theDepot({ name, place }: Pick<Depot, 'name' | 'place'>): string {
  return `The depot ${name}, at ${place},`;
}

export function* piecesOf(from: number, to: number, pieceBytes: number): Generator<[number, number]> {
  for (let offset = from; offset < to; offset += pieceBytes)
    yield [offset, Math.min(pieceBytes, to - offset)];
}
