# The worker for examples/erp. Debian, because Temporal's native module needs glibc.
FROM node:26-slim

# The native module verifies TLS against the system's certificates, which slim images leave out.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates \
  && rm -rf /var/lib/apt/lists/*

WORKDIR /app
COPY package.json package-lock.json ./
# With the development dependencies: they hold the compiler and the peer SDKs.
RUN npm ci --ignore-scripts && npm cache clean --force

COPY . .
RUN npm run build && install -d -o node -g node .perdure

USER node
ENV NODE_ENV=production
# Not through npm, so that SIGTERM reaches the worker and it drains.
CMD ["node", "dist/cli/main.js", "worker", "examples/erp/agents.ts"]
