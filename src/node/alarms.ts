/** The alarms as an operator meets them: grouped by kind and AU, with evidence, and with a way to settle them. */
import type { Alarm as Dispute } from '../audit/alarms.ts';
import { normalizeUrl } from '../collect/url.ts';
import { QuorateError } from '../errors.ts';
import type { Archive } from '../store/archive.ts';
import { urlKeyOf } from '../store/digests.ts';
import { excerptsOf } from '../store/history.ts';
import { Intake } from '../store/intake.ts';
import { StoredReplica } from '../store/replica.ts';
import { servedIn, type UrlRow } from '../store/rows.ts';
import type { Engine } from './engine.ts';
import { pageFrom, pageOf } from './paging.ts';
import type { Alarm, AlarmDetail, Paging, Resolution } from './shapes.ts';
import { adviceOf, type AlarmKind } from './status/advice.ts';
import type { OpenAlarm } from './status/alarm-index.ts';
import { damagedUrlKeys, knownUrlsOf, URLS_SHOWN } from './status/urls.ts';
import type { Surroundings } from './surroundings.ts';
import { isoTime } from './times.ts';

interface Found {
  alarm: Alarm;
  archive: Archive | undefined;
  disputes: Dispute[];
}

export interface AlarmFilter extends Paging {
  kind?: AlarmKind;
  au?: string;
}

export class Alarms {
  readonly #engine: Engine;
  readonly #surroundings: Surroundings;

  constructor(engine: Engine) {
    this.#engine = engine;
    this.#surroundings = engine.surroundings;
  }

  /** Gravest first. */
  async page({ kind, au, ...paging }: AlarmFilter): Promise<{ alarms: Alarm[]; next: string | null }> {
    const board = await this.#engine.board.current();
    const isWanted = (alarm: OpenAlarm): boolean => alarm.kind === (kind ?? alarm.kind);
    const { page, next } =
      au === undefined
        ? pageFrom(
            (after) => board.alarms.after(after, kind),
            ({ key }) => key,
            paging,
          )
        : pageOf(board.entry(au)?.alarms.filter(isWanted) ?? [], ({ key }) => key, paging);
    return { alarms: await Promise.all(page.map(async (open) => (await this.#describe(open)).alarm)), next };
  }

  async show(id: string): Promise<AlarmDetail> {
    const { alarm, archive, disputes } = await this.#find(id);
    const shown = disputes.slice(0, URLS_SHOWN);
    const rows = archive ? await disputedIn(archive, shown) : [];
    const evidence = shown.map(({ peers, ours, theirs, raisedAt, nonce }, index) => {
      const row = rows[index]!;
      const describe = (digest: string): AlarmDetail['evidence'][number]['theirs'] => {
        const held = row.versions.find((version) => version.digest === digest);
        return {
          digest,
          sha256: held?.sha256 ?? null,
          length: held?.length ?? null,
          served: held !== undefined && held === servedIn(row),
        };
      };
      const names = peers.map((peer) => this.#surroundings.members.nameOf(peer));
      return {
        url: row.url,
        peers: names,
        ours: ours === undefined ? null : describe(ours),
        theirs: describe(theirs),
        raisedAt: isoTime(raisedAt),
        nonce,
      };
    });
    return { ...alarm, evidence };
  }

  /** Returns how many URLs were settled. The same dispute raises no alarm again. */
  async resolve(id: string, { serve, url }: Resolution): Promise<number> {
    const { alarm, archive, disputes: all } = await this.#find(id);
    if (!archive || all.length === 0)
      throw new QuorateError(
        'conflict',
        `The alarm ${alarm.kind} ends by itself when its cause does.`,
        alarm.advice,
      );
    const disputes =
      url === undefined ? all : all.filter(({ urlKey }) => urlKey === urlKeyOf(normalizeUrl(url)));
    if (disputes.length === 0)
      throw new QuorateError(
        'not-found',
        `The alarm ${id} is not about ${url}.`,
        '`quorate alarm show` lists its URLs.',
      );

    return this.#engine.turns.run(archive.summary.id, async () => {
      const at = Date.now();
      if (serve) {
        const rows = await disputedIn(archive, disputes);
        const rulings = disputes.map((dispute, index) => ({ row: rows[index]!, digest: dispute[serve] }));
        const lacking = rulings.find(
          ({ row, digest }) =>
            digest !== undefined && !row.versions.some((version) => version.digest === digest),
        );
        if (lacking) {
          const remedy =
            'Resolve it without --serve. If the source gives that version, a sync will bring it.';
          throw new QuorateError(
            'conflict',
            `This node does not hold the peers' version of ${lacking.row.url}.`,
            remedy,
          );
        }
        const overtaken = rows.find((row, index) => {
          const last = row!.observations.at(-1)!;
          return (
            last.by === 'source' &&
            last.at > disputes[index]!.raisedAt &&
            servedIn(row)?.digest !== disputes[index]!.ours
          );
        });
        if (overtaken) {
          throw new QuorateError(
            'conflict',
            `The source has changed ${overtaken.url} since the alarm.`,
            'Resolve it without --serve.',
          );
        }
        const intake = new Intake(archive, { keepsFloor: false });
        for (const { row, digest } of rulings) await intake.add({ url: row.url, at, digest, by: 'operator' });
        await intake.drain();
      }
      await archive.record([
        {
          type: 'alarms',
          alarms: disputes.map((dispute) => ({ ...dispute, closed: { at, by: 'operator' } })),
        },
      ]);
      this.#surroundings.log.warn(
        { au: alarm.au, kind: alarm.kind, urls: disputes.length, serve },
        'the operator resolved an alarm',
      );
      return disputes.length;
    });
  }

  async #find(id: string): Promise<Found> {
    const open = (await this.#engine.board.current()).alarms.withId(id);
    if (open) return this.#describe(open);
    throw new QuorateError(
      'not-found',
      `There is no open alarm with the id ${id}.`,
      '`quorate alarms` shows them.',
    );
  }

  async #describe({ id, kind, au, lapse }: OpenAlarm): Promise<Found> {
    const archive = au === null ? undefined : this.#engine.archive(au);
    const all = lapse ? [] : await new StoredReplica(archive!).alarms();
    const disputes = all.filter((dispute) => dispute.kind === kind && !dispute.closed);
    const urlKeys =
      kind === 'unrepaired' ? await damagedUrlKeys(archive!) : disputes.map(({ urlKey }) => urlKey);
    const hold = kind === 'source-collapsed' ? archive!.summary.hold : undefined;
    const since =
      (lapse ?? hold)?.since ??
      disputes.reduce((first, { raisedAt }) => Math.min(first, raisedAt), Date.now());
    const peers = new Set(lapse?.peers ?? disputes.flatMap((dispute) => dispute.peers));
    const alarm = {
      id,
      kind,
      au,
      urls: hold?.urls ?? (urlKeys.length > 0 ? await knownUrlsOf(archive!, urlKeys) : []),
      urlCount: hold?.count ?? urlKeys.length,
      peers: [...peers].map((peer) => this.#surroundings.members.nameOf(peer)).sort(),
      raisedAt: isoTime(since),
      advice: adviceOf(kind, au),
    };
    return { alarm, archive, disputes };
  }
}

/** For each dispute, its URL's row with both the versions. */
async function disputedIn(
  { rows }: Archive,
  disputes: { urlKey: string; ours?: string; theirs: string }[],
): Promise<(UrlRow | undefined)[]> {
  const sought = disputes.flatMap(({ urlKey, ours, theirs }) =>
    [ours, theirs].map((digest) => ({ urlKey, digest })),
  );
  return (await excerptsOf(rows, sought)).filter((_, index) => index % 2 === 0);
}
