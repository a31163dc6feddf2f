# The image that bots work in on Docker and Kubernetes:
#
#   docker build -t berth-workspace deploy/workspace

# Any Debian or Ubuntu image with Node.js 22.18 or later and npm.
ARG BASE=docker.io/library/node:24-bookworm-slim
FROM ${BASE}
USER root

ARG PACKAGES="build-essential ca-certificates curl git git-lfs jq less nano patch procps python3 python3-venv ripgrep tzdata unzip xz-utils"
RUN dpkg -s ${PACKAGES} >/dev/null 2>&1 || { \
        apt-get update && \
        DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ${PACKAGES} && \
        rm -rf /var/lib/apt/lists/*; }

# Berth runs everything as 1000:1000. A new Docker volume takes its owner from /var/lib/berth.
RUN sed -i '/^[^:]*:[^:]*:1000:/d' /etc/passwd /etc/group && \
    echo 'agent:x:1000:1000:Agent:/home/agent:/bin/bash' >>/etc/passwd && \
    echo 'agent:x:1000:' >>/etc/group && \
    rm -rf /home/node && \
    install -d -o 1000 -g 1000 /home/agent /workspace /var/lib/berth

# An adapter that the image lacks is copied from the server into each bot's volume (about 400 MB).
# Codex and its adapter are under Apache-2.0.
ARG ADAPTERS="@agentclientprotocol/codex-acp@2.14.1"
# Claude Code is proprietary, and its licence file grants no right to pass it on. Build with
# --build-arg WITH_CLAUDE_CODE=true only for your own use, and do not publish that image.
ARG WITH_CLAUDE_CODE=false
COPY install-adapters.sh /opt/berth/
RUN if [ "${WITH_CLAUDE_CODE}" = true ]; then claude=@agentclientprotocol/claude-agent-acp@0.117.1; fi && \
    sh /opt/berth/install-adapters.sh ${ADAPTERS} ${claude:-}

USER 1000:1000
WORKDIR /workspace
