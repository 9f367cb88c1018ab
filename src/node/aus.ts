/** Adding AUs, and changing their settings. */
import { isDeepStrictEqual } from 'node:util';
import { Channel, PeerError } from '../audit/channel.ts';
import { hasGrant } from '../audit/ledger.ts';
import type { PeerId } from '../audit/messages.ts';
import { checkedRules } from '../collect/crawl/rules.ts';
import { choosesScope, formatLocator, isCrawl, parseLocator, type Choice } from '../collect/locator.ts';
import { normalizePattern } from '../collect/scope.ts';
import { normalizeUrl, originOf } from '../collect/url.ts';
import { QuorateError } from '../errors.ts';
import type { Archive } from '../store/archive.ts';
import { bequeath } from '../store/heirs.ts';
import type { Definition } from '../store/journal.ts';
import { changed } from './collections.ts';
import type { Engine } from './engine.ts';
import type { Job } from './jobs.ts';
import type { Members } from './members.ts';
import type { AuChange, NewAu, SettingsChange } from './shapes.ts';
import { importerOf, masksIn } from './transfer/importer.ts';
import { dropPending } from './sources/collapse/pending.ts';

export interface NewDefinition extends SettingsChange {
  id: string;
  title?: string;
  kbart?: Record<string, string>;
  source: string;
  /** The source has not been asked, so `source` may not be the document that defines the AU. */
  undiscovered?: boolean;
  typed?: string;
  in?: string;
}

/** What was typed, as one locator. A choice may come in the URL's fragment too, as `au show` prints it. */
export function locatorOf(wanted: NewAu): string {
  const { url, set, format, collection, include, exclude, crawl, depth, rate } = wanted;
  const { source, choice } = parseLocator(url);
  const joined = (earlier: string[] = [], more: string[] = []): string[] =>
    [...earlier, ...more].map(normalizePattern);
  const lists = (['start', 'drop', 'render', 'mask'] as const).map((name) => [
    name,
    [...(choice[name] ?? []), ...(wanted[name] ?? [])],
  ]);
  return formatLocator(
    checkedRules({
      source,
      choice: {
        ...choice,
        ...(Object.fromEntries(lists) as Choice),
        via: crawl ? 'crawl' : choice.via,
        depth: depth?.toString() ?? choice.depth,
        rate: rate?.toString() ?? choice.rate,
        set: set ?? choice.set,
        format: format ?? choice.format,
        collection: collection === undefined ? choice.collection : normalizeUrl(collection),
        include: joined(choice.include, include),
        exclude: joined(choice.exclude, exclude),
      },
    }),
  );
}

/** Platforms get redesigned, so the rules of a crawl may change. Its first start URL may not. */
export function isSameCrawl(locator: string, other: string): boolean {
  return isCrawl(locator) && isCrawl(other) && normalizeUrl(locator) === normalizeUrl(other);
}

/** Defining an AU again is harmless: it takes the settings that are given. */
export async function defineAu(engine: Engine, wanted: NewDefinition, job?: Job): Promise<void> {
  const { id, source } = wanted;
  const { store, turns, surroundings } = engine;
  if (isCrawl(source)) checkedRules(parseLocator(source));
  if (masksIn(source).length > 0) (await import('../collect/mask/mask.ts')).maskOf(masksIn(source));
  if (wanted.in && !surroundings.collections.has(wanted.in))
    await surroundings.collections.set(wanted.in, {}, store);
  // Asked outside its turn too, so that a request which changes nothing waits for no sync.
  if (!changedDefinition(engine, wanted)) return;
  const define = async (): Promise<void> => {
    const definition = changedDefinition(engine, wanted);
    if (!definition) return;
    const standing = store.archive(id);
    // Worked out again in the commit's turn, so that it does not undo a closing which is being written.
    if (standing) await standing.redefine(() => changedDefinition(engine, wanted) ?? {});
    await surroundings.collections.passTo(standing ?? (await store.define(definition)));
  };
  await turns.run(id, define, job);
  surroundings.onHoldingsChanged();
}

/** Undefined if the AU is so defined already. */
function changedDefinition(engine: Engine, wanted: NewDefinition): Definition | undefined {
  const { id, source } = wanted;
  const { collections } = engine.surroundings;
  // A crawl has no document to discover.
  const undiscovered = isCrawl(source) ? undefined : wanted.undiscovered;
  const known = engine.store.evenRemoved(id)?.summary;
  const settled = known !== undefined && known.versions > 0 ? known : undefined;
  const isTypedAgain = known !== undefined && wanted.typed === originOf(known.source);
  const mayChange = isTypedAgain && (known.undiscovered || isSameCrawl(known.source, source));
  // Discovery may yet lead to the source that is held, but never to a crawl.
  const mayProveSame = undiscovered && !isCrawl(known?.source ?? '');
  if (settled && settled.source !== source && !mayProveSame && !mayChange) {
    const remedy = 'Choose another id, or first delete that AU with `quorate au remove ID --purge`.';
    throw new QuorateError('conflict', `The id ${id} belongs to an AU from ${settled.source}.`, remedy);
  }
  const standing = known?.removed ? undefined : known;
  // The operator's word was for the site that it was given with.
  const isElsewhere = known !== undefined && !settled && known.source !== source && !mayChange;
  const kept = isElsewhere ? changed(standing?.own, { ownContent: null, trustRules: null }) : standing?.own;
  const place = { in: wanted.in ?? standing?.in, own: changed(kept, wanted) };
  const keepsSource = settled !== undefined && undiscovered;
  // What the operator typed for one source says nothing of another under the same id.
  const keepsOtherRules =
    keepsSource &&
    settled.source !== source &&
    (choosesScope(settled.source) || masksIn(settled.source).length > 0);
  const typed = keepsOtherRules || (keepsSource && !isTypedAgain) ? undefined : wanted.typed;
  const definition: Definition = {
    id,
    ...(keepsSource
      ? { source: settled.source, undiscovered: settled.undiscovered }
      : { source, undiscovered }),
    typed: typed ?? (settled || known?.source === source ? known?.typed : undefined),
    title: wanted.title ?? known?.title,
    kbart: wanted.kbart ?? known?.kbart,
    sealed: standing?.sealed,
    ...place,
    ...collections.inForce(place),
  };
  const isSame =
    standing &&
    Object.entries(definition).every(([key, value]) =>
      isDeepStrictEqual(standing[key as keyof Definition], value),
    );
  return isSame ? undefined : definition;
}

/** It does not wait its turn behind a sync: closing an AU must take effect now. */
export async function changeAu(engine: Engine, id: string, change: AuChange): Promise<void> {
  const archive = engine.archive(id);
  const { collections } = engine.surroundings;
  const redefine = async (): Promise<void> => {
    await archive.redefine((definition) => {
      const place = {
        in: change.in === undefined ? definition.in : (change.in ?? undefined),
        own: changed(definition.own, change),
      };
      const title = change.title === undefined ? definition.title : (change.title ?? undefined);
      return { title, sealed: change.sealed ?? definition.sealed, ...place, ...collections.inForce(place) };
    });
    await collections.passTo(archive);
  };
  await (change.in ? collections.set(change.in, {}, engine.store) : collections.passDown([archive]));
  if (!change.sealed) return redefine();
  // Sealing does wait, so that it is of a whole sync.
  await engine.turns.run(id, async () => {
    if (!change.force && engine.upstream.isFollowed(archive.summary)) requireComplete(archive);
    await redefine();
    await dropPending(archive);
  });
}

function requireComplete({ summary: { id, lastSync, batchIsOpen } }: Archive): void {
  const shortfall =
    !lastSync || batchIsOpen
      ? 'has not finished a sync'
      : lastSync.error
        ? `failed its last sync: ${lastSync.error}`
        : lastSync.failed > 0 && `lacks ${lastSync.failed} of its resources`;
  if (shortfall)
    throw new QuorateError(
      'conflict',
      `The AU ${id} ${shortfall}.`,
      'Sync it first, or seal it as it is with --force.',
    );
}

/** Defines an AU that this node has no word of, as a willing repairer describes it. */
export async function defineFromPeer(
  engine: Engine,
  id: string,
  peer: PeerId,
  name: string,
  job: Job,
): Promise<void> {
  try {
    const { source } = await new Channel(engine.world, peer, { bytes: 0 }, job.signal).ask({
      type: 'source',
      au: id,
    });
    await defineAu(engine, { id, source, undiscovered: importerOf(source) === undefined }, job);
  } catch (error) {
    if (!(error instanceof PeerError)) throw error;
    const remedy =
      "Check the AU's id. If this node has a new key, that peer's operator must first run `quorate peer replace`.";
    throw new QuorateError('failed', `${name} ${error.message}.`, remedy);
  }
}

/** Gives a member all that its lost key had proved to this node. Returns the number of AUs. */
export async function passOnGrants(
  engine: Engine,
  members: Members,
  oldName: string,
  heir: PeerId,
): Promise<number> {
  const archives = engine.store.archives();
  const grantees = new Set(
    archives.flatMap(({ summary: { ledger } }) => ledger.peers.filter((peer) => hasGrant(ledger, peer))),
  );
  const lost = [...grantees].filter(
    (peer) =>
      peer !== heir && (peer === oldName || members.nameOf(peer).toLowerCase() === oldName.toLowerCase()),
  );
  if (lost.length !== 1) {
    const cause =
      lost.length === 0
        ? `No earlier key named ${oldName} has a grant here.`
        : `Several earlier keys are named ${oldName}: ${lost.join(', ')}.`;
    throw new QuorateError('not-found', cause, 'Give the old name, or the old peer id.');
  }
  let count = 0;
  for (const archive of archives) {
    if (!hasGrant(archive.summary.ledger, lost[0]!)) continue;
    await bequeath(archive, lost[0]!, heir, members);
    count++;
  }
  return count;
}
