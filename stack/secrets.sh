#!/usr/bin/env bash
# Generate the secrets that do not exist yet, readable by their owner alone.
set -euo pipefail
source "$(dirname "$0")/settings.sh"

random() { od -An -tx1 -N"$1" /dev/urandom | tr -d ' \n'; }
keep() { [[ -s $STACK_SECRETS/$1 ]] || printf %s "$2" >"$STACK_SECRETS/$1"; }

mkdir -p "$STACK_STATE"
umask 077
mkdir -p "$STACK_SECRETS/spark"

# The characters in the middle are those that a careless URL gets wrong.
keep database-password "$(random 12) @%41$(random 12)"
keep metadata-password "$(random 24)"
keep admin-password "$(random 12)"
keep jwt-secret "$(random 64)"
keep api-secret "$(random 32)"
keep fernet-key "$(head -c 32 /dev/urandom | base64 | tr +/ -_)"
keep spark-secret "$(random 32)"

# The folder is SPARK_CONF_DIR, so the secret is on no command line.
{
    cat "$checkout/stack/spark-defaults.conf"
    echo "spark.authenticate.secret $(secret spark-secret)"
} >"$STACK_SECRETS/spark/spark-defaults.conf"
printf '{"admin": "%s"}\n' "$(secret admin-password)" >"$STACK_SECRETS/logins.json"
