# Put COUNTERSIGN_SIGNING_KEY, POSTGRES_PASSWORD and any other settings in .env.
# See docs/how-to/deploy-on-several-machines.md.
x-countersign: &countersign
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  env_file: .env
  environment:
    COUNTERSIGN_SIGNING_KEY: ${COUNTERSIGN_SIGNING_KEY:?make one with openssl rand -hex 32}
    COUNTERSIGN_URL: ${COUNTERSIGN_URL:-http://127.0.0.1:8000}
    DATABASE_URL: postgres://countersign:${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}@postgres/countersign
    REDIS_URL: redis://redis:6379/0
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}

services:
  web:
    <<: *countersign
    command: [web, --host, 0.0.0.0]
    ports: ["127.0.0.1:8000:8000"]
  runs:
    <<: *countersign
    command: [worker, --queue, runs]
  sending:
    <<: *countersign
    command: [worker, --queue, sending]
  scheduler:
    <<: *countersign
    command: [scheduler]

  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: countersign
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, countersign]
      interval: 2s
      retries: 30
  redis:
    image: redis:7
    restart: unless-stopped
    # It holds nothing that the database can't send again.
    command: [redis-server, --save, ""]

volumes:
  database:
