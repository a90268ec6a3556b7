// The client of json-server.ts, for tools in a worker process.
exports.postJson = async (url, body) =>
  (await fetch(url, { method: 'POST', body: JSON.stringify(body) })).json();
