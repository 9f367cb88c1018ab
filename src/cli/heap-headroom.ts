import { getHeapStatistics, setFlagsFromString } from 'node:v8';

const HEADROOM_BYTES = 192 * 1024 * 1024;
const LEAST_PERCENT = 30;
const CHECK_MS = 1000;

/**
 * V8 counts buffers against a limit that it sets in proportion to the heap. A node's heap is small and its traffic
 * large, so by default it marks the whole heap for every 30 MB or so that it moves, which costs more than the
 * encryption does. This gives it a fixed headroom instead. It is for the node's own process, not a library user's.
 */
export function keepHeapHeadroom(): void {
  const adjust = (): void => {
    const percent = Math.round((100 * HEADROOM_BYTES) / getHeapStatistics().used_heap_size);
    setFlagsFromString(`--heap-growing-percent=${Math.max(LEAST_PERCENT, percent)}`);
  };
  adjust();
  setInterval(adjust, CHECK_MS).unref();
}
