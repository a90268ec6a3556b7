import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createSecureServer } from 'node:http2';
import { join } from 'node:path';

/** An authority, and a certificate that it has signed for each name, as `<name>.pem` and `<name>.key`. */
export function createCertificates(folder, names) {
  const createCertificate = (name, ...args) => {
    const key = [
      '-newkey',
      'ec',
      '-pkeyopt',
      'ec_paramgen_curve:prime256v1',
      '-nodes',
      '-keyout',
      `${name}.key`,
    ];
    execFileSync(
      'openssl',
      ['req', '-x509', '-days', '1', '-subj', `/CN=${name}`, '-out', `${name}.pem`, ...key, ...args],
      { cwd: folder, stdio: 'pipe' },
    );
  };
  createCertificate('authority');
  const signed = [
    '-CA',
    'authority.pem',
    '-CAkey',
    'authority.key',
    '-addext',
    'basicConstraints=critical,CA:FALSE',
  ];
  for (const name of names) createCertificate(name, ...signed, '-addext', `subjectAltName=DNS:${name}`);
}

/**
 * A mock of hosted Temporal: TLS on loopback, in front of a plain server. It requires `apiKey` if
 * given, and else a client certificate. `calls` has the credential and the namespace of each method.
 */
export async function startTlsProxy({ folder, name, upstream, apiKey }) {
  const read = (file) => readFileSync(join(folder, file));
  const backend = connect(`http://${upstream}`);
  const [calls, sessions] = [{}, [backend]];
  const server = createSecureServer({
    key: read(`${name}.key`),
    cert: read(`${name}.pem`),
    ca: read('authority.pem'),
    requestCert: !apiKey,
  });
  server.on('session', (session) => sessions.push(session));
  server.on('stream', (stream, headers) => {
    const method = headers[':path'].split('/').at(-1);
    stream.on('error', () => {});
    // Left open, so that a wrong key is met after the connection has been made.
    if (apiKey && method !== 'GetSystemInfo' && headers.authorization !== `Bearer ${apiKey}`)
      return stream.respond({ 'content-type': 'application/grpc', 'grpc-status': '16' }, { endStream: true });
    const credential = headers.authorization ?? stream.session.socket.getPeerCertificate().subject.CN;
    calls[method] = `${credential} ${headers['temporal-namespace']}`;

    const forwarded = backend.request({ ...headers, ':scheme': 'http' }).on('error', () => stream.destroy());
    let trailers = {};
    forwarded.on('trailers', (received) => (trailers = received));
    forwarded.on('response', (head) => {
      if (stream.closed) return;
      if (head['grpc-status']) return stream.respond(head, { endStream: true });
      stream.respond(head, { waitForTrailers: true });
      forwarded.pipe(stream.on('wantTrailers', () => stream.sendTrailers(trailers)));
    });
    stream.on('close', () => forwarded.destroy()).pipe(forwarded);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => {
    for (const session of sessions) session.destroy();
    return new Promise((resolve) => server.close(resolve));
  };
  return { address: `127.0.0.1:${server.address().port}`, calls, close };
}
