# PostgreSQL, a gateway and two workers. Put your variables in deploy/.env.
name: tenantry

x-tenantry: &tenantry
  build: { context: .., dockerfile: deploy/Dockerfile }
  # All of it is passed on, so your config's own variables go there too.
  env_file:
    - { path: .env, required: false }
  environment:
    TENANTRY_DATABASE_URL: ${TENANTRY_DATABASE_URL:-postgres://tenantry:${POSTGRES_PASSWORD:?}@postgres/tenantry}
    TENANTRY_OPERATOR_KEY: ${TENANTRY_OPERATOR_KEY:?make one with openssl rand -hex 32}
    TENANTRY_SECRET: ${TENANTRY_SECRET:?make one with openssl rand -hex 32}
    # Named here so that they can also come from your shell, or from --env-file.
    TENANTRY_MODEL_KEY:
    TENANTRY_MODEL_URL:
    TENANTRY_DATABASE_DIRECT_URL:
    TENANTRY_PREVIOUS_SECRET:
    TENANTRY_S3_URL:
    TENANTRY_S3_REGION:
    TENANTRY_S3_ACCESS_KEY:
    TENANTRY_S3_SECRET_KEY:
    TENANTRY_S3_SESSION_TOKEN:
    TENANTRY_S3_CREDENTIALS_FILE:
    OTEL_EXPORTER_OTLP_ENDPOINT:
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT:
    OTEL_EXPORTER_OTLP_HEADERS:
    OTEL_SERVICE_NAME:
    TENANTRY_SPARES:
    TENANTRY_CAPACITY:
    TENANTRY_LOG_LEVEL:
  volumes:
    - ${PROJECT:-../examples/starter}:/app:ro
  depends_on:
    postgres: { condition: service_healthy }
  restart: unless-stopped
  stop_grace_period: 35s

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: tenantry
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, tenantry]
      interval: 2s
      retries: 30
    restart: unless-stopped

  gateway:
    <<: *tenantry
    command: [serve, --role, gateway, --host, 0.0.0.0, --data, /data]
    # Tenantry speaks plain HTTP. Put a proxy that does TLS in front of this.
    ports:
      - 127.0.0.1:7400:7400

  worker:
    <<: *tenantry
    command: [serve, --role, worker, --host, 0.0.0.0, --data, /data]
    deploy: { replicas: 2 }
    # Docker's defaults forbid the namespaces and the /proc mount that bubblewrap makes. Agents get a seccomp filter of their own.
    security_opt:
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined

volumes:
  postgres:
