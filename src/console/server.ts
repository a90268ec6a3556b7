// Serves the prebuilt page. It holds no data, so it takes no credential.
import { Hono } from 'hono';

const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join('; ');

const ASSETS = [
  { path: '/console', fileName: 'index.html', mediaType: 'text/html' },
  { path: '/console/app.js', fileName: 'app.js', mediaType: 'text/javascript' },
  { path: '/console/style.css', fileName: 'style.css', mediaType: 'text/css' },
  { path: '/console/icon.svg', fileName: 'icon.svg', mediaType: 'image/svg+xml' },
];

export function createConsoleRoutes(): Hono {
  // `scripts/build-console.mjs` writes it. As a module, it is included when a user bundles their gateway.
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  const contents = require('../../dist/console/assets.json') as Record<string, string>;
  const routes = new Hono();
  for (const { path, fileName, mediaType } of ASSETS) {
    routes.get(path, (http) =>
      http.body(contents[fileName]!, 200, {
        'content-type': `${mediaType}; charset=utf-8`,
        'content-security-policy': CONTENT_SECURITY_POLICY,
      }),
    );
  }
  // The page's URLs are relative, so that it works under any path prefix.
  return routes.get('/console/', (http) => http.redirect('../console'));
}
