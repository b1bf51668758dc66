# A whole cluster on one machine: `docker compose up`. See docs/operating/cluster.md.
name: houston

x-confined: &confined
  user: "65532:65532"
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-probe: &probe
  interval: 2s
  timeout: 6s
  retries: 5
  start_period: 2m

x-nats-build: &nats-build
  context: deploy/nats
  args: [NATS_IMAGE]

x-nats: &nats
  <<: *confined
  build: *nats-build
  restart: unless-stopped
  networks: [nats]
  depends_on:
    secrets: {condition: service_completed_successfully}
  healthcheck:
    <<: *probe
    test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]

x-houston: &houston
  <<: *confined
  build:
    context: .
    args: [GO_IMAGE]
  networks: [default, nats]
  depends_on:
    init: {condition: service_completed_successfully}

x-environment: &environment
  HOUSTON_NATS_FILE: /secrets/nats/urls
  HOUSTON_CONFIG: /etc/houston/houston.yaml

x-config: &config ${HOUSTON_CONFIG:-./deploy/houston.yaml}:/etc/houston/houston.yaml:ro

services:
  # Makes the NATS passwords and the secret key, the first time.
  secrets:
    <<: *confined
    build: *nats-build
    entrypoint: [sh, /usr/local/bin/make-secrets]
    network_mode: none
    volumes: ["nats-secrets:/secrets/nats", "secret-key:/secrets/key"]

  nats-1:
    <<: *nats
    environment: {NATS_NAME: nats-1}
    volumes: ["nats-1:/data", "nats-secrets:/secrets/nats:ro", "./deploy/nats:/etc/nats:ro"]
  nats-2:
    <<: *nats
    environment: {NATS_NAME: nats-2}
    volumes: ["nats-2:/data", "nats-secrets:/secrets/nats:ro", "./deploy/nats:/etc/nats:ro"]
  nats-3:
    <<: *nats
    environment: {NATS_NAME: nats-3}
    volumes: ["nats-3:/data", "nats-secrets:/secrets/nats:ro", "./deploy/nats:/etc/nats:ro"]

  init:
    <<: *houston
    command: [init]
    environment:
      <<: *environment
      HOUSTON_SECRET_KEY_FILE: /secrets/key/key
      HOUSTON_NATS_MONITOR: nats-1:8222,nats-2:8222,nats-3:8222
      HOUSTON_PARTITIONS: ${HOUSTON_PARTITIONS:-0}
    volumes: ["operator:/data", "nats-secrets:/secrets/nats:ro", "secret-key:/secrets/key:ro"]
    depends_on:
      nats-1: {condition: service_healthy}
      nats-2: {condition: service_healthy}
      nats-3: {condition: service_healthy}

  gateway:
    <<: *houston
    command: [gateway]
    restart: unless-stopped
    deploy: {replicas: 2}
    stop_grace_period: 20s
    environment:
      <<: *environment
      HOUSTON_SECRET_KEY_FILE: /secrets/key/key
      HOUSTON_PUBLIC_URL:
    # Each gateway's /data is a volume of its own. It holds only the index, which can be rebuilt.
    volumes: [/data, *config, "nats-secrets:/secrets/nats:ro", "secret-key:/secrets/key:ro"]
    healthcheck:
      <<: *probe
      start_period: 30m # A new gateway reads the whole log first.
      test: [CMD, houston, health, "http://127.0.0.1:8080/readyz"]

  # Runners run programs, so they get neither the secret key nor the operator's credentials.
  runner:
    <<: *houston
    command: [runner]
    restart: unless-stopped
    deploy: {replicas: 2}
    stop_grace_period: 40s # Longer than --drain-timeout.
    environment:
      <<: *environment
      HOUSTON_OPS_LISTEN: 127.0.0.1:9090
      HOUSTON_HIDE: /secrets # The volume holds more passwords than the file that the runner reads.
      ANTHROPIC_API_KEY:
      OPENAI_API_KEY:
    # In /data each runner notes what NATS has acknowledged, to notice if that is lost.
    volumes: [/data, *config, "nats-secrets:/secrets/nats:ro"]
    healthcheck: {<<: *probe, test: [CMD, houston, health, "http://127.0.0.1:9090/readyz"]}

  webhooker:
    <<: *houston
    command: [webhooker]
    restart: unless-stopped
    environment:
      <<: *environment
      HOUSTON_OPS_LISTEN: 127.0.0.1:9090
      HOUSTON_SECRET_KEY_FILE: /secrets/key/key
    volumes: [*config, "nats-secrets:/secrets/nats:ro", "secret-key:/secrets/key:ro"]
    healthcheck: {<<: *probe, test: [CMD, houston, health, "http://127.0.0.1:9090/readyz"]}

  proxy:
    <<: *confined
    image: ${HAPROXY_IMAGE:-haproxy:lts-alpine}
    entrypoint: [haproxy, -W, -db, -f, /etc/haproxy.cfg]
    restart: unless-stopped
    ports: ["${HOUSTON_PORT:-127.0.0.1:8080}:8080"]
    volumes: ["./deploy/haproxy.cfg:/etc/haproxy.cfg:ro"]
    depends_on:
      gateway: {condition: service_healthy}
    healthcheck:
      <<: *probe
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/readyz"]

  # The command line, as the operator: docker compose run --rm cli agent list
  cli:
    <<: *houston
    profiles: [cli]
    command: [--help]
    networks: [default]
    depends_on: {}
    environment: {HOUSTON_URL: "http://proxy:8080"}
    volumes: ["operator:/data:ro"]

networks:
  nats: {internal: true}

volumes:
  nats-1:
  nats-2:
  nats-3:
  nats-secrets:
  secret-key:
  operator:
