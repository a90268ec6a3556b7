// The harness's own dependencies. They install here, so that the package's stay as they are.
export { createBirpc } from 'birpc';
export { default as Table } from 'cli-table3';
export { EventSourceParserStream } from 'eventsource-parser/stream';
export { default as getPort } from 'get-port';
export { default as pMap } from 'p-map';
export { default as pidtree } from 'pidtree';
export { extent, mean, median, quantile, sum } from 'simple-statistics';
