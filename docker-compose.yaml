# Airflow, a Spark cluster, HDFS, MariaDB as the source and PostgreSQL for the results, with
# sample data. See docs/guides/deployment.md.

x-environment: &environment
  STACK_BIND: 0.0.0.0  # inside the container; what is published is on the host's loopback
  STACK_POSTGRES_HOST: postgres
  STACK_MARIADB_HOST: mariadb
  STACK_NAMENODE_HOST: namenode
  STACK_MASTER_HOST: spark-master
  STACK_AIRFLOW_HOST: airflow-api-server

x-airflow-environment: &airflow-environment
  <<: *environment
  AIRFLOW__CORE__DEFAULT_TIMEZONE: ${PEAKFLOW_TIMEZONE:-UTC}
  # What the nightly runs read and write.
  AIRFLOW__PEAKFLOW_FRIEND_GROUPS__TABLE: demo_users
  AIRFLOW__PEAKFLOW_FRIEND_GROUPS__OUTPUT: demo_friend
  AIRFLOW__PEAKFLOW_TITLE_TOPICS__TABLE: demo_titles
  AIRFLOW__PEAKFLOW_TITLE_TOPICS__OUTPUT: demo_title

x-service: &service
  image: peakflow-stack
  pull_policy: never
  init: true
  restart: unless-stopped

x-health: &health
  interval: 10s
  timeout: 30s
  retries: 6
  start_period: 5m

services:
  secrets:
    <<: *service
    build: .
    pull_policy: build
    command: [stack/secrets.sh]
    restart: "no"
    volumes: [&secrets "secrets:/var/lib/peakflow/secrets"]

  postgres:
    <<: *service
    command: [stack/start.sh, postgres]
    healthcheck: {<<: *health, test: [CMD, stack/check.sh, postgres]}
    environment: *environment
    volumes: [*secrets, "postgres:/var/lib/peakflow/postgres"]
    shm_size: 256m  # parallel queries outgrow Docker's 64 MB
    ports: ["127.0.0.1:${POSTGRES_PORT:-15432}:5432"]
    depends_on:
      secrets: {condition: service_completed_successfully}

  mariadb:
    <<: *service
    command: [stack/start.sh, mariadb]
    healthcheck: {<<: *health, test: [CMD, stack/check.sh, mariadb]}
    environment: *environment
    volumes: [*secrets, "mariadb:/var/lib/peakflow/mariadb"]
    ports: ["127.0.0.1:${MARIADB_PORT:-13306}:3306"]
    depends_on:
      secrets: {condition: service_completed_successfully}

  namenode:
    <<: *service
    command: [stack/start.sh, namenode]
    healthcheck: {<<: *health, test: [CMD, stack/check.sh, namenode]}
    environment: *environment
    volumes: [*secrets, "namenode:/var/lib/peakflow/namenode"]
    depends_on:
      secrets: {condition: service_completed_successfully}

  datanode:
    <<: *service
    command: [stack/start.sh, datanode]
    healthcheck: {<<: *health, test: [CMD, stack/check.sh, datanode]}
    environment: {<<: *environment, STACK_HOST: datanode}
    volumes: [*secrets, "datanode:/var/lib/peakflow/datanode"]
    depends_on:
      namenode: {condition: service_healthy}

  spark-master:
    <<: *service
    command: [stack/start.sh, spark-master]
    healthcheck: {<<: *health, test: [CMD, stack/check.sh, spark-master]}
    environment: {<<: *environment, STACK_HOST: spark-master}
    volumes: [*secrets]
    ports: ["127.0.0.1:${SPARK_UI_PORT:-8090}:8090"]
    depends_on:
      secrets: {condition: service_completed_successfully}

  spark-worker-1:
    <<: *service
    command: [stack/start.sh, spark-worker]
    healthcheck: {<<: *health, test: [CMD, stack/check.sh, spark-worker]}
    environment: {<<: *environment, STACK_HOST: spark-worker-1}
    volumes: [*secrets]
    depends_on:
      spark-master: {condition: service_healthy}

  spark-worker-2:
    <<: *service
    command: [stack/start.sh, spark-worker]
    healthcheck: {<<: *health, test: [CMD, stack/check.sh, spark-worker]}
    environment: {<<: *environment, STACK_HOST: spark-worker-2}
    volumes: [*secrets]
    depends_on:
      spark-master: {condition: service_healthy}

  airflow-api-server:
    <<: *service
    command: [stack/start.sh, airflow-api-server]
    healthcheck: {<<: *health, test: [CMD, stack/check.sh, airflow-api-server]}
    environment: *airflow-environment
    volumes: [*secrets, "airflow:/var/lib/peakflow/airflow"]
    ports: ["127.0.0.1:${AIRFLOW_PORT:-8080}:8080"]
    depends_on:
      postgres: {condition: service_healthy}

  sample-data:
    <<: *service
    command: [stack/run.sh, peakflow, demo, --load-only]
    restart: "no"
    environment: *airflow-environment
    volumes: [*secrets, "airflow:/var/lib/peakflow/airflow"]
    depends_on:
      mariadb: {condition: service_healthy}
      airflow-api-server: {condition: service_healthy}

  airflow-dag-processor:
    <<: *service
    command: [stack/start.sh, airflow-dag-processor]
    healthcheck: {<<: *health, test: [CMD, stack/check.sh, airflow-dag-processor]}
    environment: *airflow-environment
    volumes: [*secrets, "airflow:/var/lib/peakflow/airflow"]
    depends_on:
      airflow-api-server: {condition: service_healthy}

  airflow-triggerer:
    <<: *service
    command: [stack/start.sh, airflow-triggerer]
    healthcheck: {<<: *health, test: [CMD, stack/check.sh, airflow-triggerer]}
    environment: *airflow-environment
    volumes: [*secrets, "airflow:/var/lib/peakflow/airflow"]
    depends_on:
      airflow-api-server: {condition: service_healthy}

  airflow-scheduler:
    <<: *service
    command: [stack/start.sh, airflow-scheduler]
    healthcheck: {<<: *health, test: [CMD, stack/check.sh, airflow-scheduler]}
    environment: {<<: *airflow-environment, STACK_HOST: airflow-scheduler}
    volumes: [*secrets, "airflow:/var/lib/peakflow/airflow"]
    depends_on:
      sample-data: {condition: service_completed_successfully}
      datanode: {condition: service_healthy}
      spark-worker-1: {condition: service_healthy}
      spark-worker-2: {condition: service_healthy}

volumes:
  secrets:
  postgres:
  mariadb:
  namenode:
  datanode:
  airflow:
