# PostgreSQL, Temporal, its UI, Valkey and the example worker, for one machine: see docs/guides/deployment.md.
# Nothing here authenticates callers, so ports are published on loopback only.
name: perdure

x-database-password: &database-password ${POSTGRES_PASSWORD:-temporal}

x-temporal-target: &temporal-target
  TEMPORAL_ADDRESS: temporal:7233
  TEMPORAL_NAMESPACE: default

x-admin-job: &admin-job
  image: temporalio/admin-tools:1.31.0
  entrypoint: [/bin/sh]
  volumes:
    - ./docker:/scripts:ro

services:
  postgres:
    image: postgres:16
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: *database-password
    volumes:
      - postgres-data:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the image's first-run server answers on its socket and then restarts.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, temporal]
      interval: 5s
      retries: 24

  schema:
    <<: *admin-job
    command: [/scripts/set-up-schema.sh]
    environment:
      SQL_PASSWORD: *database-password
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *database-password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/config/dynamicconfig/perdure.yaml
    volumes:
      - ./docker/dynamic-config.yaml:/etc/temporal/config/dynamicconfig/perdure.yaml:ro
    ports:
      - 127.0.0.1:7233:7233
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, '7233']
      interval: 5s
      retries: 24
    depends_on:
      schema: { condition: service_completed_successfully }

  namespace:
    <<: *admin-job
    command: [/scripts/set-up-namespace.sh]
    environment: *temporal-target
    depends_on:
      temporal: { condition: service_healthy }

  attributes:
    build: .
    command: [node, dist/cli/main.js, register-attributes]
    environment: *temporal-target
    depends_on:
      namespace: { condition: service_completed_successfully }

  ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    environment: *temporal-target
    ports:
      - 127.0.0.1:8233:8080
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, '8080']
      interval: 5s
      retries: 24
    depends_on:
      temporal: { condition: service_healthy }

  valkey:
    image: valkey/valkey:9-alpine
    restart: unless-stopped
    # It holds only what may be lost.
    command: [valkey-server, --save, '']
    ports:
      - 127.0.0.1:6379:6379
    healthcheck:
      test: [CMD, valkey-cli, ping]
      interval: 5s
      retries: 24

  worker:
    build: .
    restart: unless-stopped
    init: true
    # Longer than a tool's default timeout, so that running tools can finish.
    stop_grace_period: 60s
    environment:
      <<: *temporal-target
      PERDURE_REDIS_URL: redis://valkey:6379
      # Without a value, each is passed on only if the shell or .env sets it.
      ANTHROPIC_API_KEY:
      OPENAI_API_KEY:
      PERDURE_TASK_QUEUE:
      PERDURE_LOG_LEVEL:
      PERDURE_LOG_FORMAT:
      PERDURE_TRACES_URL:
      # On the container's own loopback, unless PERDURE_TELEMETRY_HOST opens it to a scraper.
      PERDURE_TELEMETRY_PORT: 9464
      PERDURE_TELEMETRY_HOST:
      PERDURE_ENCRYPTION_KEYS:
      PERDURE_BLOB_URL:
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
      AWS_SESSION_TOKEN:
      AWS_REGION:
      AWS_ENDPOINT_URL_S3:
    volumes:
      - erp-data:/app/.perdure
    healthcheck:
      test:
        - CMD
        - node
        - --eval
        - fetch('http://127.0.0.1:9464/readyz').then(({ ok }) => process.exit(Number(!ok)))
      interval: 30s
      timeout: 10s
      start_period: 30s
    depends_on:
      attributes: { condition: service_completed_successfully }
      valkey: { condition: service_healthy }

volumes:
  postgres-data:
  erp-data:
