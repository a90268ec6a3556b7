// Separate from index.mjs, because these modules load slowly.
export * as Plot from '@observablehq/plot';
export { parseHTML } from 'linkedom';
