# Build from the repository's root: docker build -f deploy/Dockerfile -t couponce .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked --bin couponce \
    && cp target/release/couponce /usr/local/bin/

FROM debian:bookworm-slim
# The certificates are for TLS to the database, Redis and webhooks; curl is for the health check.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && install --directory --owner=10001 --group=10001 /data
COPY --from=build /usr/local/bin/couponce /usr/local/bin/
USER 10001:10001
# Without COUPONCE_DATABASE_URL the SQLite file is made here.
WORKDIR /data
VOLUME /data
ENV COUPONCE_LISTEN=0.0.0.0:8080 COUPONCE_METRICS_LISTEN=0.0.0.0:9464
EXPOSE 8080 9464
HEALTHCHECK --interval=10s --timeout=3s --start-period=30s \
    CMD ["curl", "--fail", "--silent", "http://127.0.0.1:8080/readyz"]
ENTRYPOINT ["couponce"]
CMD ["serve"]
