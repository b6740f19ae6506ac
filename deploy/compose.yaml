# The whole service on one machine. Secrets go in .env and further settings in settings.env, both
# beside this file: see docs/deployment.md.
name: boughtwith

x-server: &server
  restart: unless-stopped
  stop_grace_period: 30s
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local # Unlike the default, it rotates.

x-role: &role
  <<: *server
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  env_file:
    - path: settings.env
      required: false
  depends_on:
    kafka: {condition: service_healthy}
    redis: {condition: service_healthy}

x-servers: &servers
  BOUGHTWITH_KAFKA_BROKERS: kafka:9092
  BOUGHTWITH_REDIS_URL: redis://:${REDIS_PASSWORD:?set it to letters and digits in deploy/.env}@redis:6379
  BOUGHTWITH_CUSTOMER_SECRET: ${BOUGHTWITH_CUSTOMER_SECRET:-}

x-check: &check
  interval: 10s
  timeout: 5s
  start_period: 2m

x-worker: &worker
  <<: *role
  environment:
    <<: *servers
    BOUGHTWITH_PROBE_PORT: 9100
  healthcheck:
    <<: *check
    test:
      - CMD
      - python
      - -c
      - &fetch import httpx, sys; httpx.get(sys.argv[1], trust_env=False).raise_for_status()
      - http://127.0.0.1:9100/healthz

services:
  api:
    <<: *role
    command: [run, api]
    environment:
      <<: *servers
      BOUGHTWITH_PORT: 8000
      BOUGHTWITH_ADMIN_TOKEN: ${BOUGHTWITH_ADMIN_TOKEN:?set it in deploy/.env}
      BOUGHTWITH_INGEST_TOKEN: ${BOUGHTWITH_INGEST_TOKEN:?set it in deploy/.env}
      BOUGHTWITH_MERCHANDISER_TOKEN: ${BOUGHTWITH_MERCHANDISER_TOKEN:-}
      BOUGHTWITH_READ_TOKEN: ${BOUGHTWITH_READ_TOKEN:-}
    ports: ["127.0.0.1:${API_PORT:-8000}:8000"]
    healthcheck:
      <<: *check
      test: [CMD, python, -c, *fetch, "http://127.0.0.1:8000/readyz"]

  consumer:
    <<: *worker
    command: [run, consumer]

  mapper:
    <<: *worker
    command: [run, mapper]
    profiles: [mapper] # compose.mapper.yaml switches it on.

  miner:
    <<: *worker
    command: [run, miner]
    stop_grace_period: 1m

  kafka:
    <<: *server
    image: apache/kafka:4.3.2
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://0.0.0.0:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # With no replica, only the disk can keep an acknowledged event through a power cut.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1
      # Or the broker could make the topic, with one partition, before a role makes it with four.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 1
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *check
      # Kafka's own tools would start a Java machine for every check.
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/9092"]

  redis:
    <<: *server
    image: redis:8
    command: [redis-server, /etc/redis.conf]
    configs:
      - source: redis
        target: /etc/redis.conf
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it to letters and digits in deploy/.env}
    volumes: ["redis:/data"]
    healthcheck:
      <<: *check
      test: [CMD, redis-cli, -e, -p, "6379", ping]

configs:
  redis:
    # In a file, since every user of the host can read a process's arguments.
    content: |
      bind 0.0.0.0
      port 6379
      requirepass "${REDIS_PASSWORD:?set it to letters and digits in deploy/.env}"
      dir /data
      appendonly yes
      # Kafka can't replay the catalogue, so a write is on the disk before it is acknowledged.
      appendfsync always
      # A restart replays the file, which by default grows to 64 MB before it is rewritten.
      auto-aof-rewrite-min-size 8mb
      maxmemory-policy noeviction

volumes:
  kafka:
  redis:
