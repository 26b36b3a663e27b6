#!/usr/bin/env bash
# Install into .stack/ what the secure cluster needs: install.sh PYTHON. It needs Maven and
# micromamba, as stack/install.sh does, and a C compiler.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
stack=$(cd "$here/../../.." && pwd)/.stack

if ! cmp -s "$here/pom.xml" "$stack/yarn/pom.xml"; then
    rm -rf "$stack/yarn"
    mvn --batch-mode --quiet --file "$here/pom.xml" \
        org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies \
        -DincludeScope=runtime -DoutputDirectory="$stack/yarn"
    cp "$here/pom.xml" "$stack/yarn/"
fi

if [[ ! -x $stack/krb5/sbin/krb5kdc ]]; then  # Debian's package would set up a system service
    micromamba create --yes --quiet --prefix "$stack/krb5" --override-channels \
        --channel conda-forge 'krb5=1.22'
fi

if ! cmp -s "$here/requirements.txt" "$stack/gssapi/requirements.txt"; then
    rm -rf "$stack/gssapi"
    GSSAPI_KRB5CONFIG=$stack/krb5/bin/krb5-config CFLAGS='-O0 -g0' \
        GSSAPI_MAIN_LIB=$stack/krb5/lib/libgssapi_krb5.so LDFLAGS=-Wl,-rpath,$stack/krb5/lib \
        "$1" -m pip install --quiet --disable-pip-version-check --no-deps --no-cache-dir \
        --target "$stack/gssapi" --requirement "$here/requirements.txt"
    cp "$here/requirements.txt" "$stack/gssapi/"
fi
