/** What an HTML page or an SVG image refers to. */
import { parseSrcset } from 'srcset';
import { typeOfMeta, type TypedLink } from '../promised.ts';
import { referencesInCss } from './css-links.ts';
import { eachTag, withoutEntities } from './tags.ts';

/** As they are written, less any fragment. */
export interface References {
  base?: string;
  links: Set<string>;
  /** What is needed to show the page. */
  requisites: Set<string>;
  /** What it shows in a frame, or goes on to by itself. */
  embeds: Set<string>;
  typed: TypedLink[];
  asksForPassword: boolean;
}

/** Turns an attribute's value into text. */
export type Decode = (value: string) => string;

export const REQUISITE_RELS =
  /(?:^|\s)(?:stylesheet|(?:[\w-]+-)?icon(?:-precomposed)?|(?:module)?preload|manifest|image_src)(?:\s|$)/i;
const LINK_METAS = /^(?:(?:bepress_)?citation_\w+_url|eprints\.document_url)$/i;
const REQUISITE_METAS = /^(?:og:(?:image|audio|video)(?::(?:secure_)?url)?|twitter:image)$/i;
export const URL_PARAMS = /^(?:movie|src|url|filename)$/i;
export const REFRESH = /^\s*[\d.]+[\s;,]+(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.*))/is;
const MAX_SRCSET_LENGTH = 16 * 1024;
export const MAX_SRCDOC_DEPTH = 3;

/** By tag, the attribute whose target its `type` describes. */
const TYPED = new Map(
  Object.entries({ a: 'href', area: 'href', link: 'href', object: 'data', embed: 'src', source: 'src' }),
);
const EMBEDDING = /^(?:i?frame|embed|object)$/;

export function noReferences(): References {
  return { links: new Set(), requisites: new Set(), embeds: new Set(), typed: [], asksForPassword: false };
}

export function referencesInHtml(html: string, decode: Decode): References {
  const found = noReferences();
  const note = (among: Set<string>, reference: string): void => {
    const mark = reference.indexOf('#');
    const text = (mark < 0 ? reference : reference.slice(0, mark)).trim();
    if (text) among.add(text);
  };
  const need = (reference: string): void => note(found.requisites, reference);

  function read(markup: string, decoded: Decode, depth: number): void {
    const textOf = (value: string): string => withoutEntities(decoded(value));
    eachTag(markup, (tag, attributes, text) => {
      const get = (wanted: string): string => {
        for (let i = 0; i < attributes.length; i += 2)
          if (attributes[i] === wanted) return textOf(attributes[i + 1]!);
        return '';
      };
      for (let i = 0; i < attributes.length; i += 2) {
        const value = attributes[i + 1]!;
        switch (attributes[i]) {
          case 'href':
          case 'xlink:href':
            if (value.startsWith('#')) break;
            if (tag === 'a' || tag === 'area') note(found.links, textOf(value));
            else if (tag === 'base') found.base ??= textOf(value);
            else if (tag === 'link' && !REQUISITE_RELS.test(get('rel'))) note(found.links, textOf(value));
            else need(textOf(value));
            break;
          case 'src':
          case 'data-src':
          case 'lowsrc':
          case 'poster':
          case 'background':
            need(textOf(value));
            break;
          case 'data':
            if (tag === 'object') need(textOf(value));
            break;
          case 'type':
            if (TYPED.has(tag))
              found.typed.push({
                href: get(TYPED.get(tag)!),
                rel: tag === 'link' ? get('rel') : undefined,
                type: textOf(value),
              });
            break;
          case 'longdesc':
            note(found.links, textOf(value));
            break;
          case 'srcset':
          case 'data-srcset':
          case 'imagesrcset':
            if (value.length <= MAX_SRCSET_LENGTH)
              for (const { url } of parseSrcset(textOf(value))) need(url);
            break;
          case 'style':
            referencesInCss(textOf(value)).forEach(need);
            break;
          case 'srcdoc':
            if (depth < MAX_SRCDOC_DEPTH) read(textOf(value), (same) => same, depth + 1);
        }
      }
      if (EMBEDDING.test(tag)) note(found.embeds, get('src') || get('data'));
      else if (tag === 'style') referencesInCss(decoded(text)).forEach(need);
      else if (tag === 'input') found.asksForPassword ||= get('type').toLowerCase() === 'password';
      else if (tag === 'param' && URL_PARAMS.test(get('name'))) need(get('value'));
      else if (tag === 'meta') {
        const [name, content] = [get('name') || get('property'), get('content')];
        if (LINK_METAS.test(name)) {
          note(found.links, content);
          found.typed.push({ href: content, type: typeOfMeta(name) });
        } else if (REQUISITE_METAS.test(name)) need(content);
        else if (get('http-equiv').toLowerCase() === 'refresh')
          for (const among of [found.links, found.embeds])
            note(among, REFRESH.exec(content)?.slice(1).join('') ?? '');
      }
    });
  }

  read(html, decode, 0);
  return found;
}
