/** Turns what voters proved and claimed into one case for each URL, ready for the tally. */
import type { Grant } from './grants.ts';
import type { Claim, PeerId, Signed } from './messages.ts';
import { includes, type Ranges } from './ranges.ts';
import type { Scorecard } from './scorecard.ts';
import type { Ballot, UrlCase } from './tally.ts';
import { urlsWhere, type Held, type Versions } from './versions.ts';

const FEW_CLAIMS = 16;

/** All that the poller has from one voter. */
export interface Response {
  peer: PeerId;
  card: Scorecard;
  signed: Signed;
  /** By URL key. */
  claims: ReadonlyMap<string, Claim[]>;
  /** Its grant before this poll. */
  before: Grant;
}

export interface Docket {
  versions: Versions;
  responses: Response[];
  /** The ordinals that any peer has ever proved. */
  everProved: Ranges;
  /** Ordinals whose record was changed here, so that what peers proved under them was other bytes. */
  forged: ReadonlySet<number>;
  /** Whether this node had good bytes, under the poll's nonce, to test a voter's proof of the version with. */
  wasTestable(version: Held): boolean;
}

export interface Case extends UrlCase {
  urlKey: string;
  held: Held[];
}

export function* casesOf(docket: Docket): Generator<Case> {
  const { versions, responses } = docket;
  const onlyClaimed = new Set(responses.flatMap(({ claims }) => [...claims.keys()]));
  for (const held of urlsWhere(versions, () => true)) {
    const { urlKey } = held[0]!;
    onlyClaimed.delete(urlKey);
    yield caseOf(docket, urlKey, held);
  }
  for (const urlKey of onlyClaimed) yield caseOf(docket, urlKey, []);
}

export function caseOf(docket: Docket, urlKey: string, held: Held[]): Case {
  const ours = held.find((version) => version.current);
  const ballots: Ballot[] = [];
  for (const response of docket.responses) {
    const ballot = ballotOf(docket, response, urlKey, held, ours);
    if (ballot) ballots.push(ballot);
  }
  const superseded: string[] = [];
  const shelved: string[] = [];
  for (const { current, origin, digest } of held)
    if (!current) (origin === 'shelved' ? shelved : superseded).push(digest);
  return {
    urlKey,
    held,
    ours: ours?.digest,
    oursProved:
      ours !== undefined &&
      !docket.forged.has(ours.ordinal) &&
      (ballots.some((b) => b.provesOurs) || includes(docket.everProved, ours.ordinal)),
    superseded,
    shelved,
    observed: held[0]?.urlObserved ?? false,
    source: undefined,
    ballots,
  };
}

function ballotOf(
  docket: Docket,
  { peer, card, claims, before }: Response,
  urlKey: string,
  held: Held[],
  ours: Held | undefined,
): Ballot | undefined {
  const ofUrl = claims.get(urlKey) ?? [];
  const isExcused = (version: Held): boolean =>
    ofUrl.some((claim) => claim.damaged && claim.digest === version.digest);
  const claimed = ofUrl.find((claim) => claim.current);
  const serves = held.find((version) => card.provedAsCurrent(version))?.digest ?? claimed?.digest;
  const provesOurs = ours !== undefined && card.proved(ours);

  if (serves === undefined && !held.some((version) => card.proved(version))) return undefined;
  // Damage on either side is no disagreement.
  if (ours && !provesOurs && (isExcused(ours) || (serves === ours.digest && !docket.wasTestable(ours))))
    return undefined;
  if (claimed?.damaged && serves !== ours?.digest) return undefined;

  // What it serves can only have replaced the last version that it proved.
  const last = held.findLast(
    ({ ordinal }) => includes(before.proved, ordinal) && !docket.forged.has(ordinal),
  );
  const dropped = last !== undefined && !card.proved(last) && docket.wasTestable(last) && !isExcused(last);
  return { peer, serves, provesOurs, dropped };
}

/** A voter claims every damaged version of a URL, and each of them may be looked for. */
const claimsByDigest = new WeakMap<Claim[], Map<string, Claim>>();

function claimAmong(ofUrl: Claim[], digest: string): Claim | undefined {
  if (ofUrl.length <= FEW_CLAIMS) return ofUrl.find((claim) => claim.digest === digest);
  if (!claimsByDigest.has(ofUrl))
    claimsByDigest.set(ofUrl, new Map(ofUrl.toReversed().map((claim) => [claim.digest, claim])));
  return claimsByDigest.get(ofUrl)!.get(digest);
}

/** The voters that claim a version, each with its claim. */
export function claimsOn(
  responses: Response[],
  urlKey: string,
  digest: string,
): (Claim & { peer: PeerId })[] {
  return responses.flatMap(({ peer, claims }) => {
    const claim = claimAmong(claims.get(urlKey) ?? [], digest);
    return claim ? [{ ...claim, peer }] : [];
  });
}
