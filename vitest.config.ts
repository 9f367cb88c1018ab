import { defineConfig } from 'vitest/config';

// The limits only stop a hung test. Speed is the benchmarks' business.
const limits = { testTimeout: 180_000, hookTimeout: 180_000 };

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      { test: { ...limits, name: 'quick', include: ['test/**/*.test.ts'], exclude: ['test/extended/**'] } },
      {
        test: {
          name: 'extended',
          include: ['test/extended/**/*.test.ts'],
          testTimeout: 900_000,
          hookTimeout: 180_000,
        },
      },
    ],
  },
});
