# Two instances with everything around them, on one host and published on loopback only.
# docs/operating.md says how to start it.

x-couponce: &couponce
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  read_only: true
  # Bulk calls keep their working data in temporary files.
  tmpfs: [/tmp]
  cap_drop: [ALL]
  # Long enough to answer the requests in flight and to flush their spans.
  stop_grace_period: 30s
  ulimits: {nofile: 65536}
  # There is a line for each write, and Docker's default log grows without limit.
  logging: {driver: local}
  environment:
    COUPONCE_ADMIN_KEY: ${COUPONCE_ADMIN_KEY:?set it in deploy/.env}
    COUPONCE_DATABASE_URL: postgres://couponce:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres/couponce
    COUPONCE_REDIS_URLS: redis://redis-1:6379,redis://redis-2:6379,redis://redis-3:6379
    OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4318
    OTEL_TRACES_SAMPLER: parentbased_traceidratio
    OTEL_TRACES_SAMPLER_ARG: ${TRACE_RATIO:-0.01}
  depends_on:
    postgres: {condition: service_healthy}
    redis-1: {condition: service_started}
    redis-2: {condition: service_started}
    redis-3: {condition: service_started}

# The nodes hold only ten-second locks, so they save nothing to disk.
x-redis: &redis
  image: redis:7.2-alpine
  restart: unless-stopped
  command: [redis-server, --save, "", --appendonly, "no"]

services:
  couponce-1:
    <<: *couponce
    ports: ["127.0.0.1:8080:8080"]

  couponce-2:
    <<: *couponce
    ports: ["127.0.0.1:8081:8080"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: couponce
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      # Over TCP, because the image's first-start server answers on its socket and then stops.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=couponce]
      interval: 2s
      retries: 30

  redis-1: *redis
  redis-2: *redis
  redis-3: *redis

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      # The error budget is counted over 30 days.
      - --storage.tsdb.retention.time=35d
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../alerts:/etc/alerts:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]

  alertmanager:
    image: prom/alertmanager:v0.28.1
    restart: unless-stopped
    volumes:
      - ./alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager:/alertmanager
    ports: ["127.0.0.1:9093:9093"]

  jaeger:
    image: jaegertracing/jaeger:2.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:16686:16686"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in deploy/.env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/dashboards/overview.json
    volumes:
      - ./grafana/datasources.yml:/etc/grafana/provisioning/datasources/couponce.yml:ro
      - ./grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/couponce.yml:ro
      - ../dashboards:/etc/dashboards:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]

volumes:
  postgres:
  prometheus:
  alertmanager:
  grafana:
