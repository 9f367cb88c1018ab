// Real nodes with a bucket that does what AWS documents, and Ceph does not.
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { openProxy, selfSigned } from '../collect/http-servers.ts';
import { startBucket } from '../support/bucket.ts';
import { segmentsIn } from '../support/disk.ts';
import { AU, collect, scene, smallFiles, sourceOf } from '../support/scene.ts';

describe('a node', () => {
  it('reaches its bucket through a proxy, and shows no password', async () => {
    const tls = selfSigned();
    const [bucket, { nodes }] = await Promise.all([startBucket(tls), scene(1, smallFiles(2))]);
    const [[node], proxy] = [nodes, await openProxy(bucket.port)];
    await writeFile(join(node.home, 'ca.pem'), tls.cert);
    await node.configure({
      sources: { ca: 'ca.pem', proxy: proxy.withPassword('hunter2'), proxyLoopback: true },
    });
    await bucket.giveTo(node);
    const refusal = await node.client.offload().catch(String);
    expect(refusal).toContain('answered HTTP 407');
    expect(`${JSON.stringify(refusal)} ${node.log}`).not.toContain('hunter2');
    expect(bucket.requests).toEqual([]);

    await bucket.giveTo(node, { accessKeyId: 'id', secretFile: 's3-secret', proxy: proxy.withPassword() });
    expect(await node.client.offload()).toMatchObject({ segments: 1 });
    expect(bucket.requests.filter(({ headers }) => 'proxy-authorization' in headers)).toEqual([]);
  });

  it('takes segments in Glacier for neither lost nor damaged, and goes on with the other AUs', async () => {
    const [bucket, { nodes, source }, other] = await Promise.all([
      startBucket(),
      scene(1, smallFiles(2)),
      sourceOf(smallFiles(2, 'other')),
    ]);
    onTestFinished(() => other.stop());
    const [node] = nodes;
    await collect(nodes, other, { id: 'other' });
    await bucket.giveTo(node);
    await node.client.offload();
    bucket.archive(`${AU}-`);
    const glacier = {
      message: expect.stringMatching(/^The depot cold, .* Glacier, .* restored .*InvalidObjectState/),
      remedy: expect.stringContaining('lifecycle rule'),
    };
    for (const isRebuilt of [false, true]) {
      if (isRebuilt) {
        await node.stop();
        await rm(join(node.home, 'catalog'), { recursive: true });
        await node.start();
      }
      await expect(node.client.poll(AU, { kind: 'local' })).rejects.toMatchObject(glacier);
      await expect(node.read(AU, source.urlOf('file-0.bin'))).rejects.toMatchObject(glacier);
      expect(await node.client.au(AU)).toMatchObject({ damaged: [] });
      other.put(`new-${isRebuilt}`, `new ${isRebuilt}`);
      await node.client.sync('other');
      await node.client.offload().catch(() => {});
      expect(await segmentsIn(node.home, 'content')).toEqual([]);
      expect(await node.client.poll('other', { kind: 'local' })).toMatchObject({ outcome: 'agreed' });
    }
    bucket.restore();
    await node.restart();
    expect(await node.client.poll(AU, { kind: 'local' })).toMatchObject({ outcome: 'agreed', repaired: 0 });
  });

  it('says what stays of a purge that the key may not do, and finishes it later', async () => {
    const [bucket, { nodes, source }] = await Promise.all([startBucket(), scene(1, smallFiles(2))]);
    const [node] = nodes;
    await bucket.giveTo(node);
    await node.client.offload();
    bucket.refusalOf = ({ method }) => (method === 'DELETE' ? [403, 'AccessDenied'] : undefined);
    await node.client.removeAu(AU);
    const reason = 'the depot cold keeps 2 objects, since it refuses to delete (403 AccessDenied)';
    expect(await node.client.reclaim()).toMatchObject({ bytes: 0, purged: [], kept: [{ au: AU, reason }] });
    await node.restart();
    expect(await node.client.status()).toMatchObject({ volumeAvailable: true, aus: [] });
    await expect(collect(nodes, source)).rejects.toThrow(reason);
    bucket.refusalOf = () => undefined;
    expect(await node.client.reclaim({ au: AU })).toMatchObject({ purged: [AU], kept: [] });
    expect([...bucket.objects.keys()]).toEqual(['quorate-depot', 'quorate-home']);
  });
});
