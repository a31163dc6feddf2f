# Berth with its workspaces as sibling containers:
#
#   DOCKER_GID=$(stat -c %g /var/run/docker.sock) docker compose -f deploy/compose.yaml up --detach
#   docker logs berth-berth-1    # has the setup link
#
# The socket gives the server, though no workspace, full control of the engine. On a rootful
# engine that equals root on the host.
name: berth

services:
  berth:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    image: berth
    restart: unless-stopped
    init: true
    depends_on:
      workspace-image:
        condition: service_completed_successfully
    environment:
      BERTH_BACKEND: docker
      BERTH_DOCKER_HOST: unix:///var/run/docker.sock
      BERTH_WORKSPACE_IMAGE: berth-workspace
    ports:
      - 127.0.0.1:7420:7420
    volumes:
      - data:/var/lib/berth
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
    group_add:
      - ${DOCKER_GID:?Set DOCKER_GID to the id of the group that owns the Docker socket}
    read_only: true
    tmpfs:
      - /tmp
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges

  # Only builds the image.
  workspace-image:
    build:
      context: workspace
      args:
        WITH_CLAUDE_CODE: ${WITH_CLAUDE_CODE:-false}
    image: berth-workspace
    command: ["true"]
    network_mode: none

volumes:
  data:
