# shellcheck shell=bash
# Where the services are. The environment wins: compose names hosts, and the tests pick ports.
checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

: "${STACK_STATE:=$checkout/.stack/state}"  # each service keeps its data in a subfolder
: "${STACK_SECRETS:=$STACK_STATE/secrets}"
: "${STACK_BIND:=127.0.0.1}"                # the address that services listen on
: "${STACK_HOST:=127.0.0.1}"                # the name by which the others reach this one

: "${STACK_POSTGRES_HOST:=127.0.0.1}" "${STACK_POSTGRES_PORT:=5432}"
: "${STACK_MARIADB_HOST:=127.0.0.1}" "${STACK_MARIADB_PORT:=3306}"
: "${STACK_MYSQL_HOST:=127.0.0.1}" "${STACK_MYSQL_PORT:=3307}"
: "${STACK_NAMENODE_HOST:=127.0.0.1}" "${STACK_NAMENODE_PORT:=8020}" "${STACK_WEBHDFS_PORT:=9870}"
: "${STACK_DATANODE_PORT:=9866}" "${STACK_DATANODE_HTTP_PORT:=9864}" "${STACK_DATANODE_IPC_PORT:=9867}"
: "${STACK_MASTER_HOST:=127.0.0.1}" "${STACK_MASTER_PORT:=7077}" "${STACK_MASTER_UI_PORT:=8090}"
: "${STACK_WORKER_UI_PORT:=8091}"
: "${STACK_AIRFLOW_HOST:=127.0.0.1}" "${STACK_AIRFLOW_PORT:=8080}"

: "${STACK_SOURCE:=mariadb}" "${STACK_RESULTS:=postgres}" "${STACK_SPARK_JOBS:=2}"
: "${STACK_WORKER_CORES:=1}" "${STACK_WORKER_MEMORY:=2g}" "${STACK_DAEMON_MEMORY:=512m}"

secret() { cat "$STACK_SECRETS/$1"; }
