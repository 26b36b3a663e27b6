#!/usr/bin/env bash
# Run a command with the stack's Airflow settings and connections: run.sh peakflow runs
# shellcheck disable=SC2034
set -euo pipefail
source "$(dirname "$0")/settings.sh"

database() {
    local -A types=([postgres]=postgres [mariadb]=mysql)
    local host=STACK_${1^^}_HOST port=STACK_${1^^}_PORT
    printf '{"conn_type": "%s", "host": "%s", "port": %d, "schema": "peakflow", ' \
        "${types[$1]}" "${!host}" "${!port}"
    printf '"login": "peakflow", "password": "%s"}' "$(secret database-password)"
}

set -a  # export all that follows
AIRFLOW_CONN_PEAKFLOW_DB=$(database "$STACK_SOURCE")
AIRFLOW_CONN_PEAKFLOW_RESULTS=$(database "$STACK_RESULTS")
AIRFLOW_CONN_SPARK_DEFAULT='{"conn_type": "spark", "host": "spark://'$STACK_MASTER_HOST'", "port": '$STACK_MASTER_PORT'}'
AIRFLOW_CONN_WEBHDFS_DEFAULT=webhdfs://$(id -un)@$STACK_NAMENODE_HOST:$STACK_WEBHDFS_PORT
AIRFLOW__PEAKFLOW__ROOT=hdfs://$STACK_NAMENODE_HOST:$STACK_NAMENODE_PORT/peakflow
AIRFLOW__PEAKFLOW__POOL=peakflow_spark
PEAKFLOW_HOME=$STACK_STATE
SPARK_CONF_DIR=$STACK_SECRETS/spark
SPARK_LOCAL_IP=$STACK_HOST  # the drivers run here, and executors call them back
SPARK_LOCAL_HOSTNAME=$STACK_HOST  # by reverse lookup, Docker gives a name that Spark refuses

AIRFLOW_HOME=$STACK_STATE/airflow
AIRFLOW__CORE__DAGS_FOLDER=$checkout/dags
AIRFLOW__CORE__LOAD_EXAMPLES=false
AIRFLOW__CORE__EXECUTOR=${AIRFLOW__CORE__EXECUTOR:-LocalExecutor}
AIRFLOW__CORE__PARALLELISM=${AIRFLOW__CORE__PARALLELISM:-4}
AIRFLOW__CORE__FERNET_KEY=$(secret fernet-key)
AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS=admin:admin
AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE=$STACK_SECRETS/logins.json
AIRFLOW__CORE__EXECUTION_API_SERVER_URL=http://$STACK_AIRFLOW_HOST:$STACK_AIRFLOW_PORT/execution/
AIRFLOW__DATABASE__SQL_ALCHEMY_CONN=postgresql+psycopg://airflow:$(secret metadata-password)@$STACK_POSTGRES_HOST:$STACK_POSTGRES_PORT/airflow
AIRFLOW__API__HOST=$STACK_BIND
AIRFLOW__API__PORT=$STACK_AIRFLOW_PORT
AIRFLOW__API__SECRET_KEY=$(secret api-secret)
AIRFLOW__API_AUTH__JWT_SECRET=$(secret jwt-secret)

exec "$@"
