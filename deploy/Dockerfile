# The server. From the repository's root:
#
#   docker build -f deploy/Dockerfile -t berth .

ARG RUST=docker.io/library/rust:1.96-bookworm
# The server installs adapters with npm, so this needs the workspace image's architecture and libc.
ARG BASE=docker.io/library/node:24-bookworm-slim

FROM ${RUST} AS build
RUN rustup target add wasm32-unknown-unknown
WORKDIR /source
COPY . .
# The caches outlive the build, so a later one compiles only what has changed.
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/source/target \
    cargo build --locked --release && cp target/release/berth /berth

FROM ${BASE}
RUN apt-get update && \
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        bubblewrap ca-certificates curl git tzdata && \
    rm -rf /var/lib/apt/lists/* && \
    install -d -m 700 -o 1000 -g 1000 /var/lib/berth
COPY --from=build /berth /usr/local/bin/berth

USER 1000:1000
ENV HOME=/var/lib/berth \
    BERTH_DATA_DIR=/var/lib/berth/data \
    BERTH_PACKAGES_DIR=/var/lib/berth/packages \
    BERTH_LISTEN=0.0.0.0:7420
VOLUME /var/lib/berth
EXPOSE 7420
HEALTHCHECK --start-period=5m CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:7420/healthz"]
ENTRYPOINT ["berth"]
CMD ["serve"]
