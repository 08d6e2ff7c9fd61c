# FOLDWISE_API_KEYS=... docker compose up --build --scale worker=2
name: foldwise

x-foldwise: &foldwise
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  env_file:
    - path: .env # any other FOLDWISE_* settings
      required: false
  volumes:
    - data:/data
  depends_on:
    redis:
      condition: service_healthy

x-settings: &settings
  FOLDWISE_HOST: 0.0.0.0
  FOLDWISE_PORT: "8000"
  FOLDWISE_DATA_DIR: /data
  FOLDWISE_REDIS_URL: redis://redis:6379/0

services:
  redis:
    image: redis:8-alpine
    # A job is on disk before its submission is answered.
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction]
    restart: unless-stopped
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 2s
      retries: 30

  service:
    <<: *foldwise
    command: [api]
    environment:
      <<: *settings
      FOLDWISE_API_KEYS: ${FOLDWISE_API_KEYS:?set it to one or more secret keys, separated by commas}
    ports:
      - 127.0.0.1:${FOLDWISE_PORT:-8000}:8000

  worker:
    <<: *foldwise
    command: [worker]
    environment:
      <<: *settings
      FOLDWISE_WORKERS: ${FOLDWISE_WORKERS:-2}
    # The image's check asks the API. A worker has no port; the API's /readyz says whether one is running.
    healthcheck:
      disable: true

volumes:
  data:
  redis:
