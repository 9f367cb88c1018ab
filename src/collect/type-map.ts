import { UrlSet } from './fingerprint.ts';

/** Media types by URL, at some tens of bytes each. */
export class TypeMap {
  readonly #urls = new UrlSet();
  readonly #types: string[] = [];
  readonly #names = new Map<string, string>();

  get(url: string): string | undefined {
    return this.#types[this.#urls.indexOf(url)];
  }

  set(url: string, type: string): void {
    if (!this.#names.has(type)) this.#names.set(type, Buffer.from(type).toString());
    this.#urls.add(url);
    this.#types[this.#urls.indexOf(url)] = this.#names.get(type)!;
  }
}
