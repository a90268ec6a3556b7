module.exports = {
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'esnext' } }] },
  moduleNameMapper: {
    '^(\\.\\.?/.*/index)\\.js$': '$1',
    '^perdure$': '<rootDir>/src/index.ts',
    '^perdure/client$': '<rootDir>/src/sdk/index.ts',
    '^perdure/worker$': '<rootDir>/src/runtime/index.ts',
    '^perdure/(workflows|testing|gateway|mcp|ai-sdk)$': '<rootDir>/src/$1/index.ts',
  },
  globalSetup: '<rootDir>/test/support/global-setup.ts',
  globalTeardown: '<rootDir>/test/support/global-teardown.ts',
  testSequencer: '<rootDir>/test/support/slowest-first.js',
  testTimeout: 60_000,
  // Tests spend much of their time waiting, so even two cores keep three busy.
  maxWorkers: 3,
  // A worker with a heap of a gigabyte takes longer than the default of 500 ms to exit, with no handle open.
  workerGracefulExitTimeout: 10_000,
};
