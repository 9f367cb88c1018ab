// Preloaded into a process, to kill it with SIGKILL at its Nth step of writing: N is CRASH_AT.
// A write is cut off in the middle, and the steps include the catalog's batches.
import { open } from 'node:fs/promises';
import { isMainThread } from 'node:worker_threads';
import { Level } from 'level';

let stepsLeft = isMainThread ? Number(process.env.CRASH_AT) : Infinity;
const die = async () => process.kill(process.pid, 'SIGKILL');

function intercept(target, name, crash = die) {
  const original = target[name];
  target[name] = async function (...args) {
    if (--stepsLeft === 0) await crash(original.bind(this), ...args);
    return original.apply(this, args);
  };
}

const file = await open(import.meta.filename);
const handles = Object.getPrototypeOf(file);
await file.close();
intercept(handles, 'datasync');
intercept(handles, 'truncate');
intercept(handles, 'writev', async (writev, buffers, position) => {
  const bytes = Buffer.concat(buffers);
  await writev([bytes.subarray(0, bytes.length >> 1)], position);
  await die();
});

const chained = Level.prototype._chainedBatch;
Level.prototype._chainedBatch = function () {
  const batch = chained.call(this);
  intercept(batch, '_write');
  return batch;
};
