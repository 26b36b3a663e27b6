#!/usr/bin/env bash
# Install into .stack/ what the tests of S3, Celery, FAB and OpenLineage need: install.sh PYTHON.
# It needs Maven and micromamba, as stack/install.sh does.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
checkout=$(cd "$here/../../.." && pwd)
cloud=$checkout/.stack/cloud

if [[ ! -x $cloud/servers/bin/weed ]]; then
    micromamba create --yes --quiet --prefix "$cloud/servers" --override-channels \
        --channel conda-forge 'seaweedfs=4.18' 'redis-server=8'
fi

if ! cmp -s "$checkout/docs/s3-jars.xml" "$cloud/s3-jars.xml"; then
    rm -rf "$cloud/jars"
    mvn --batch-mode --quiet --file "$checkout/docs/s3-jars.xml" \
        org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies \
        -DoutputDirectory="$cloud/jars"
    cp "$checkout/docs/s3-jars.xml" "$cloud/"
fi

if ! cmp -s "$here/requirements.txt" "$cloud/requirements.txt"; then
    rm -rf "$cloud/packages"
    "$1" -m pip install --quiet --disable-pip-version-check --no-deps \
        --target "$cloud/packages" --requirement "$here/requirements.txt"
    cp "$here/requirements.txt" "$cloud/"
fi
