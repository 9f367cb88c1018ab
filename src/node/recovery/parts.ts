/** A part is some journal entries in a row, compressed and then encrypted so that only this node can read them. */
import { hkdfSync, type KeyObject } from 'node:crypto';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { decrypt, encrypt } from './cipher.ts';

export class Parts {
  readonly #key: Buffer;

  constructor(nodeKey: KeyObject) {
    const seed = Buffer.from(nodeKey.export({ format: 'jwk' }).d!, 'base64url');
    this.#key = Buffer.from(hkdfSync('sha256', seed, '', 'quorate journal copy', 32));
  }

  async pack(au: string, entries: string[]): Promise<Buffer> {
    return encrypt(this.#key, au, await promisify(gzip)(entries.join(''), { level: 1 }));
  }

  /** Undefined for a part that this node did not make for this AU. */
  async unpack(au: string, part: Uint8Array): Promise<string[] | undefined> {
    const packed = decrypt(this.#key, au, part);
    return packed && ((await promisify(gunzip)(packed)).toString().match(/[^\n]*\n[^\n]*\n/g) ?? []);
  }
}
