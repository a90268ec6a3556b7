// Workflow interceptors that export, after each activation, the log and the commands that a replay produced.
const { proxySinks } = require('@temporalio/workflow');

/** The `log` query's pages. A replay accepts no queries, so this calls the registered handler directly. */
function readLogPages() {
  const queryLog = globalThis.__TEMPORAL_ACTIVATOR__.queryHandlers.get('log')?.handler;
  const pages = [];
  for (let from = 0; queryLog;) {
    const { segment, entries } = queryLog({ from });
    if (!segment && entries.length === 0) break;
    pages.push({ from, segment, entries });
    from = segment ? segment.to : from + entries.length;
  }
  return pages;
}

exports.interceptors = () => ({
  internals: [
    {
      concludeActivation(input, next) {
        proxySinks().capture.recordActivation(JSON.stringify(readLogPages()), input.commands);
        return next(input);
      },
    },
  ],
});
