# With compose.yaml: uses your own Kafka, and reads the topics that mapping.toml names.
x-mapped: &mapped
  environment:
    BOUGHTWITH_KAFKA_BROKERS: ${BOUGHTWITH_KAFKA_BROKERS:?set it in deploy/.env}
    BOUGHTWITH_KAFKA_MAPPING: /etc/boughtwith/mapping.toml
  configs:
    - source: mapping
      target: /etc/boughtwith/mapping.toml

services:
  api:
    <<: *mapped
    depends_on: &only-redis !override
      redis: {condition: service_healthy}
  consumer:
    <<: *mapped
    depends_on: *only-redis
  miner:
    <<: *mapped
    depends_on: *only-redis
  mapper:
    <<: *mapped
    profiles: !reset []
    depends_on: *only-redis
  kafka: !reset null

configs:
  mapping:
    file: mapping.toml
