#!/usr/bin/env bash
# Succeed if a service is ready for work: check.sh SERVICE
set -euo pipefail
source "$(dirname "$0")/settings.sh"

page_has() { [[ $(curl --silent --fail --noproxy '*' --max-time 20 "http://$1") =~ $2 ]]; }
airflow_has() {
    page_has "$STACK_AIRFLOW_HOST:$STACK_AIRFLOW_PORT/api/v2/monitor/health" "\"$1\":\{\"status\":\"healthy\""
}
namenode=$STACK_NAMENODE_HOST:$STACK_WEBHDFS_PORT

case ${1:-} in
postgres) pg_isready --quiet -h "$STACK_POSTGRES_HOST" -p "$STACK_POSTGRES_PORT" -U peakflow ;;
mariadb)
    MYSQL_PWD=$(secret database-password) mariadb --no-defaults --protocol tcp \
        -h "$STACK_MARIADB_HOST" -P "$STACK_MARIADB_PORT" -u peakflow -e 'DO 1'
    ;;
mysql)  # its package has no client
    MYSQL_PWD=$(secret database-password) python -c 'import os, sys, pymysql
pymysql.connect(host=sys.argv[1], port=int(sys.argv[2]), user="peakflow", password=os.environ["MYSQL_PWD"])' \
        "$STACK_MYSQL_HOST" "$STACK_MYSQL_PORT"
    ;;
namenode) page_has "$namenode/webhdfs/v1/?op=GETFILESTATUS" DIRECTORY ;;
datanode)
    page_has "$STACK_HOST:$STACK_DATANODE_HTTP_PORT/jmx?qry=Hadoop:service=DataNode,name=DataNodeInfo" RUNNING
    page_has "$namenode/jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState" '"FSState" : "Operational"'
    ;;
spark-master) page_has "$STACK_MASTER_HOST:$STACK_MASTER_UI_PORT/json/" '"status" : "ALIVE"' ;;
spark-worker) page_has "$STACK_HOST:$STACK_WORKER_UI_PORT/json/" '"masterurl" : "spark://' ;;
airflow-api-server) airflow_has metadatabase ;;
airflow-scheduler) airflow_has scheduler ;;
airflow-triggerer) airflow_has triggerer ;;
airflow-dag-processor) airflow_has dag_processor ;;
*)
    echo "No service '${1:-}'." >&2
    exit 2
    ;;
esac
