/** Reads an S3 store's answers, and says what those that are errors mean to an operator. */
import { DomUtils, parseDocument } from 'htmlparser2';
import type { Dispatcher } from 'undici';

export interface Answer {
  status: number;
  headers: Dispatcher.ResponseData['headers'];
  body: Buffer;
}

export type Xml = Parameters<typeof DomUtils.getElementsByTagName>[1];

export function xmlOf({ body }: Answer): Xml {
  return parseDocument(body.toString(), { xmlMode: true });
}

export function textIn(xml: Xml, name: string): string {
  return DomUtils.textContent(DomUtils.getElementsByTagName(name, xml, true, 1));
}

export function elementsIn(xml: Xml, name: string): Xml[] {
  return DomUtils.getElementsByTagName(name, xml);
}

/** Empty if it has none, as the answer to a HEAD never has. */
export function errorCodeOf(answer: Answer): string {
  return /^\w{0,64}/.exec(textIn(elementsIn(xmlOf(answer), 'Error')[0] ?? [], 'Code'))![0];
}

/** Only the code: the rest of an error may repeat the request's credentials. */
export function statusAndCodeOf(answer: Answer): string {
  return `${answer.status} ${errorCodeOf(answer)}`.trim();
}

export interface Trouble {
  /** Follows the depot's name in a sentence. */
  cause: string;
  remedy: string;
}

export function unavailable(
  problem: string,
  remedy: string = "Check the object store, this machine's clock, and the depot's settings in config.yaml.",
): Trouble {
  return { cause: `is unavailable: ${problem}`, remedy };
}

export function troubleIn(
  answer: Answer,
  sent: { region: string; key?: string; expiresAt?: number },
): Trouble {
  const [code, answered] = [errorCodeOf(answer), `it answered ${statusAndCodeOf(answer)}`];
  if (code === 'InvalidObjectState')
    return {
      cause: `has moved ${sent.key} to an archive tier such as Glacier, and cannot give it until it is restored (${answered})`,
      remedy:
        'Nothing is lost. End the lifecycle rule that archives its objects, restore them, and copy them to a class that is read at once.',
    };
  const region = regionIn(answer);
  if (region && (region !== sent.region || answer.status !== 400))
    return unavailable(
      `its bucket is in the region ${region} (${answered})`,
      `In config.yaml, give the depot \`region: ${region}\` and the \`endpoint\` of that region.`,
    );
  const isRefusal = answer.status === 400 || answer.status === 403;
  if (['ExpiredToken', 'TokenRefreshRequired'].includes(code) || (isRefusal && sent.expiresAt! <= Date.now()))
    return unavailable(
      `its session token has expired (${answered})`,
      "Put new credentials in the depot's `credentialsFile`. The node needs no restart.",
    );
  if (answer.status === 407)
    return unavailable(`the proxy answered 407`, "Check the user name and password in the proxy's URL.");
  return unavailable(answered);
}

/** AWS redirects a request to another region's endpoint, and refuses one that is signed for another region. */
function regionIn(answer: Answer): string | undefined {
  if (![301, 302, 307, 400].includes(answer.status)) return undefined;
  const region = String(answer.headers['x-amz-bucket-region'] ?? textIn(xmlOf(answer), 'Region'));
  return /^[\w-]{1,64}$/.test(region) ? region : undefined;
}
