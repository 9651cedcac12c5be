# Sluice and a Kafka to forward to. In this folder, after ./mvnw package -Dnative:
#   export SLUICE_TOKEN=$(openssl rand -hex 16)
#   docker compose up -d
#   docker compose exec sluice sluice send readings 230
#   docker compose exec sluice sluice flush
services:
  sluice:
    build:
      context: ../../target
      dockerfile: ../deploy/container/Containerfile
    environment:
      SLUICE_NAME: edge
      SLUICE_TOKEN: ${SLUICE_TOKEN:?choose a token for the agent}
      SLUICE_CLUSTER_CLOUD_SERVERS: kafka:9092
      SLUICE_TABLE_LATEST_TOPIC: readings
    ports: ["127.0.0.1:7470:7470"]
    volumes: ["store:/var/lib/sluice"]
    read_only: true
    cap_drop: [ALL]
    restart: always

  kafka:
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1

volumes:
  store:
