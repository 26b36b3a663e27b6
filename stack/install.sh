#!/usr/bin/env bash
# Install the servers that start.sh runs, on Debian. No system service is started.
set -euo pipefail
stack=$(cd "$(dirname "$0")" && pwd)
jars=$stack/../.stack/hadoop
mysql=$(dirname "$stack")/.stack/mysql

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

missing=()
compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || missing+=(postgresql)
[[ -x /usr/sbin/mariadbd ]] || missing+=(mariadb-server-core mariadb-client-core)
command -v mvn >/dev/null || missing+=(maven)
command -v curl >/dev/null || missing+=(curl)
if [[ ${1:-} != --servers-only ]]; then  # what the tests need besides
    [[ -x /usr/sbin/pgbouncer ]] || missing+=(pgbouncer)
    command -v chromium >/dev/null || missing+=(chromium)
    [[ -e /usr/share/doc/fonts-noto-cjk ]] || missing+=(fonts-noto-cjk)
    docker compose version &>/dev/null || command -v docker-compose >/dev/null ||
        missing+=(docker-compose)
fi

if ((${#missing[@]})); then
    # Without a cluster of its own, Debian's PostgreSQL has nothing to start.
    no_cluster=/etc/postgresql-common/createcluster.d/peakflow.conf
    trap 'as_root rm -f $no_cluster' EXIT
    if [[ ${missing[*]} == *pgbouncer* && -d /run/systemd/system ]]; then
        as_root systemctl mask pgbouncer.service  # its package would start it, and at every boot
    fi
    as_root mkdir -p "$(dirname $no_cluster)"
    echo 'create_main_cluster = false' | as_root tee $no_cluster >/dev/null
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${missing[@]}"
fi

if [[ ${1:-} != --servers-only && ! -x $mysql/bin/mysqld ]]; then  # Debian has no Oracle MySQL
    if ! command -v micromamba >/dev/null; then
        echo "micromamba is missing. The tests need it to install Oracle's MySQL from conda-forge." \
            "Put it on PATH, and run this again." >&2
        exit 1
    fi
    micromamba create --yes --quiet --prefix "$mysql" --override-channels --channel conda-forge \
        'mysql-server>=8.4'
fi

if ! cmp -s "$stack/pom.xml" "$jars/pom.xml"; then
    rm -rf "$jars"
    mvn --batch-mode --quiet --file "$stack/pom.xml" \
        org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies \
        -DincludeScope=runtime -DoutputDirectory="$jars"
    cp "$stack/pom.xml" "$jars/"
fi
