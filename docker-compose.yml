# The API, workers, Redis and PostgreSQL on one machine. docs/deployment.md says how to start it.
name: bolddriver

x-bolddriver: &bolddriver
  build: .
  init: true
  restart: unless-stopped
  environment:
    BOLDDRIVER_DATABASE_URL: postgresql://bolddriver@postgres:5432/bolddriver
    BOLDDRIVER_BROKER_URL: redis://redis:6379/0
    BOLDDRIVER_STORAGE_URL: /data/blobs
    BOLDDRIVER_FIRST_KEY: ${BOLDDRIVER_FIRST_KEY:?Set it to a random text of 32 or more characters}
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set it to a random password}
  volumes:
    - data:/data
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

x-worker: &worker
  <<: *bolddriver
  command: [bolddriver, worker]
  # Time to save the job in hand.
  stop_grace_period: 20s
  healthcheck:
    test: [CMD, bolddriver, worker, --check]
    interval: 60s
    start_period: 120s

services:
  api:
    <<: *bolddriver
    command: [bolddriver, serve, --host, 0.0.0.0, --port, "8000", --workers, "0"]
    ports:
      - ${PUBLISH_ADDRESS:-127.0.0.1:8000}:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 60s

  worker: *worker

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build:
      context: .
      args:
        EXTRAS: postgres,s3,gpu
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              # Docker would give each container the same first card. Workers share them out themselves.
              count: all
              capabilities: [gpu]

  redis:
    image: redis:7-alpine
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes"]
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  postgres:
    image: postgres:17-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: bolddriver
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it to a random password}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, bolddriver]
      interval: 5s
      start_period: 60s

volumes:
  data:
  postgres:
  redis:
