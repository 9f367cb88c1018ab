import { decode, encode, Tokenizer, Type, type Token } from 'cborg';

const MAX_DEPTH = 32;
/** One byte can decode to an object of a hundred, so the size of a message alone does not bound its cost. */
const MAX_ITEMS = 1_000_000;
const MIN_VIEW_BYTES = 64 * 1024;

const STRICTNESS = {
  allowIndefinite: false,
  allowBigInt: false,
  allowNaN: false,
  allowInfinity: false,
  rejectDuplicateMapKeys: true,
};

class BoundedTokenizer extends Tokenizer {
  /** For each array or map that is open, how many items it still expects. */
  readonly #expected: number[] = [];
  #items = 0;

  override next(): Token {
    if (++this.#items > MAX_ITEMS) throw new Error(`more than ${MAX_ITEMS} items`);
    const token = super.next();
    if (token.type === Type.bytes) token.value = detach(token.value as Uint8Array);
    while (this.#expected.at(-1) === 0) this.#expected.pop();
    const siblings = this.#expected.pop();
    if (siblings !== undefined) this.#expected.push(siblings - 1);
    if (token.type === Type.array) this.#expected.push(Number(token.value));
    if (token.type === Type.map) this.#expected.push(2 * Number(token.value));
    if (this.#expected.length > MAX_DEPTH) throw new Error(`nested more than ${MAX_DEPTH} deep`);
    return token;
  }
}

/** Content is not worth copying, but a view of one small tag would keep its whole message in memory. */
function detach(view: Uint8Array): Uint8Array {
  return view.length < MIN_VIEW_BYTES
    ? new Uint8Array(view)
    : new Uint8Array(view.buffer, view.byteOffset, view.length);
}

export function encodeCbor(value: unknown): Uint8Array {
  return encode(value, { ignoreUndefinedProperties: true });
}

/** Decodes exactly one value, and throws on anything after it. */
export function decodeCbor(bytes: Uint8Array): unknown {
  // The tokenizer slices out byte strings, and a Buffer's slices are views.
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  return decode(buffer, { ...STRICTNESS, tokenizer: new BoundedTokenizer(buffer, STRICTNESS) });
}
