#!/usr/bin/env bash
# Run one service in the foreground: start.sh SERVICE. secrets.sh comes first.
set -euo pipefail
source "$(dirname "$0")/settings.sh"
service=${1:-}
data=$STACK_STATE/$service
run=$checkout/stack/run.sh
# The daemons mostly wait, and share their cores with the jobs.
light_jvm=(-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Djava.net.preferIPv4Stack=true)

start_postgres() {
    local bin owner=()
    bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)
    if ((EUID == 0)); then  # PostgreSQL refuses to run as root
        chown postgres "$data"
        owner=(setpriv --reuid postgres --regid postgres --init-groups --pdeathsig keep)
    fi
    if [[ ! -d cluster ]]; then
        rm -rf draft
        "${owner[@]}" "$bin/initdb" draft --username peakflow --encoding UTF8 --locale C.UTF-8 \
            --no-sync --auth trust >/dev/null
        echo 'host all all all scram-sha-256' >draft/pg_hba.conf
        "${owner[@]}" "$bin/postgres" --single -D draft -c exit_on_error=on postgres >/dev/null <<SQL
ALTER ROLE peakflow PASSWORD '$(secret database-password)'
CREATE DATABASE peakflow
CREATE ROLE airflow LOGIN PASSWORD '$(secret metadata-password)'
CREATE DATABASE airflow OWNER airflow
SQL
        mv draft cluster
    fi
    exec "${owner[@]}" "$bin/postgres" -D cluster -h "$STACK_BIND" -p "$STACK_POSTGRES_PORT" -k ''
}

start_mariadb() {
    local server=(/usr/sbin/mariadbd --no-defaults --user="$(id -un)" --character-set-server=utf8mb4)
    if [[ ! -d cluster ]]; then
        rm -rf draft
        mariadb-install-db --no-defaults --datadir="$data/draft" --skip-test-db \
            --skip-name-resolve >/dev/null
        "${server[@]}" --datadir="$data/draft" --bootstrap <<SQL
FLUSH PRIVILEGES;
CREATE DATABASE peakflow;
CREATE USER peakflow IDENTIFIED BY '$(secret database-password)';
GRANT ALL ON *.* TO peakflow WITH GRANT OPTION;
SQL
        mv draft cluster
    fi
    exec "${server[@]}" --datadir="$data/cluster" --socket=socket --skip-name-resolve \
        --bind-address="$STACK_BIND" --port="$STACK_MARIADB_PORT"
}

start_mysql() {  # Oracle's, which only the tests run
    local server=("$checkout/.stack/mysql/bin/mysqld" --no-defaults --user="$(id -un)"
        --skip-log-bin --performance-schema=off --innodb-redo-log-capacity=16M)
    if [[ ! -x ${server[0]} ]]; then
        echo "MySQL is not installed. Run stack/install.sh." >&2
        exit 1
    fi
    if [[ ! -d cluster ]]; then
        rm -rf draft
        (umask 077 && cat >accounts.sql) <<SQL
CREATE DATABASE peakflow;
CREATE USER peakflow IDENTIFIED BY '$(secret database-password)';
GRANT ALL ON *.* TO peakflow WITH GRANT OPTION;
DROP USER root@localhost;
SQL
        "${server[@]}" --datadir="$data/draft" --initialize-insecure --init-file="$data/accounts.sql"
        rm accounts.sql
        mv draft cluster
    fi
    exec "${server[@]}" --datadir="$data/cluster" --socket="$data/socket" --skip-name-resolve \
        --mysqlx=off --bind-address="$STACK_BIND" --port="$STACK_MYSQL_PORT"
}

hadoop=(java "${light_jvm[@]}" -Xmx"$STACK_DAEMON_MEMORY" -cp "$data:$checkout/stack:$checkout/.stack/hadoop/*")
hdfs=(
    -D fs.defaultFS="hdfs://$STACK_NAMENODE_HOST:$STACK_NAMENODE_PORT"
    -D hadoop.tmp.dir="$data"
    -D dfs.replication=1
)

start_namenode() {
    local class=org.apache.hadoop.hdfs.server.namenode.NameNode
    mkdir -p webapps/{hdfs,static}  # the jars hold no web pages, and WebHDFS needs none
    [[ -d dfs/name/current ]] || "${hadoop[@]}" $class "${hdfs[@]}" -format -nonInteractive
    exec "${hadoop[@]}" $class "${hdfs[@]}" \
        -D dfs.namenode.rpc-bind-host="$STACK_BIND" \
        -D dfs.namenode.http-address="$STACK_BIND:$STACK_WEBHDFS_PORT" \
        -D dfs.namenode.datanode.registration.ip-hostname-check=false \
        -D dfs.namenode.safemode.extension=0
}

start_datanode() {
    mkdir -p webapps/{datanode,static}
    exec "${hadoop[@]}" org.apache.hadoop.hdfs.server.datanode.DataNode "${hdfs[@]}" \
        -D dfs.datanode.hostname="$STACK_HOST" \
        -D dfs.datanode.address="$STACK_BIND:$STACK_DATANODE_PORT" \
        -D dfs.datanode.http.address="$STACK_BIND:$STACK_DATANODE_HTTP_PORT" \
        -D dfs.datanode.ipc.address="$STACK_BIND:$STACK_DATANODE_IPC_PORT"
}

spark_daemon() {
    export SPARK_CONF_DIR=$STACK_SECRETS/spark SPARK_LOCAL_IP=$STACK_HOST SPARK_LOCAL_DIRS=$data/local
    export SPARK_DAEMON_MEMORY=$STACK_DAEMON_MEMORY SPARK_DAEMON_JAVA_OPTS=${light_jvm[*]}
    exec spark-class "org.apache.spark.deploy.$1" --host "$STACK_HOST" "${@:2}"
}

start_spark-master() {
    spark_daemon master.Master --port "$STACK_MASTER_PORT" --webui-port "$STACK_MASTER_UI_PORT"
}

start_spark-worker() {
    spark_daemon worker.Worker --webui-port "$STACK_WORKER_UI_PORT" --work-dir "$data/work" \
        --cores "$STACK_WORKER_CORES" --memory "$STACK_WORKER_MEMORY" \
        "spark://$STACK_MASTER_HOST:$STACK_MASTER_PORT"
}

start_airflow-api-server() {
    "$run" airflow db migrate
    "$run" airflow pools set peakflow_spark "$STACK_SPARK_JOBS" "Spark jobs at once"
    exec "$run" airflow api-server
}

start_airflow-dag-processor() {
    exec "$run" airflow dag-processor
}

start_airflow-triggerer() {
    exec "$run" airflow triggerer --skip-serve-logs
}

start_airflow-scheduler() {
    # The log server would listen on every interface. The API server reads the same folder.
    exec "$run" airflow scheduler --skip-serve-logs
}

if ! declare -F "start_$service" >/dev/null; then
    echo "No service '$service'. Choose from: $(compgen -A function start_ | cut -d_ -f2 | xargs)." >&2
    exit 2
fi
mkdir -p "$data"
cd "$data"
"start_$service"
