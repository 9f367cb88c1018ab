import type { Source, SourceAnswer } from '../../src/audit/ports.ts';
import type { Resource } from './content.ts';
import type { Copy } from './copy.ts';
import type { ModelledNode } from './node.ts';
import type { Simulation } from './simulation.ts';

/** A node's dealings with publishers. What it collects is what they showed when the transfer began. */
export class Collector implements Source {
  readonly #node: ModelledNode;
  readonly #simulation: Simulation;

  constructor(node: ModelledNode, simulation: Simulation) {
    this.#node = node;
    this.#simulation = simulation;
  }

  async catchUp(au: string): Promise<boolean> {
    const shown = this.#shown(au);
    if (!shown) return false;
    const copy = this.#node.copy(au)!;
    const { edition } = this.#simulation.publisher(au);
    if (copy.edition === edition) return true;
    const news = [...shown.values()].filter(({ urlKey, digest }) => {
      const last = copy.urls.get(urlKey)?.observations.at(-1);
      return last?.by !== 'source' || last.version?.resource.digest !== digest;
    });
    const gone = [...copy.urls.keys()].filter((urlKey) => copy.served(urlKey) && !shown.has(urlKey));
    await this.#download(news);
    const batch = ++copy.batches;
    for (const resource of news) keep(copy, resource, batch);
    for (const urlKey of gone) copy.observe(urlKey, undefined, 'source');
    copy.edition = edition;
    return true;
  }

  async ask(au: string, questions: { urlKey: string; keep: string[] }[]): Promise<SourceAnswer[]> {
    const shown = this.#shown(au);
    if (!shown) return questions.map(() => undefined);
    const copy = this.#node.copy(au)!;
    const resources = questions.map(({ urlKey }) => shown.get(urlKey));
    await this.#download(resources);
    return resources.map((resource, index) => {
      if (!resource) return 'gone';
      if (questions[index]!.keep.includes(resource.digest)) keep(copy, resource, undefined);
      return { digest: resource.digest };
    });
  }

  #shown(au: string): ReadonlyMap<string, Resource> | undefined {
    const { self, isOnline } = this.#node;
    const publisher = this.#simulation.publisher(au);
    return isOnline && publisher.answers(self) ? publisher.shownTo(self) : undefined;
  }

  #download(resources: (Resource | undefined)[]): Promise<void> {
    const { clock, network } = this.#simulation;
    return clock.sleep(network.transferMs(resources.reduce((bytes, one) => bytes + (one?.length ?? 0), 0)));
  }
}

function keep(copy: Copy, resource: Resource, batch: number | undefined): void {
  copy.observe(resource.urlKey, copy.store(resource, batch), 'source');
}
