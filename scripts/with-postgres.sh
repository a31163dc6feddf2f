#!/usr/bin/env bash
# Runs a command beside a PostgreSQL server of its own, whose URL is in BERTH_TEST_POSTGRES.
set -euo pipefail
caller=$PWD
cd "$(dirname "$0")/.."
source scripts/provide.sh
provide_postgres

folder=$(mktemp -d /tmp/berth-postgres.XXXXXX)
password=$(node -p 'crypto.randomUUID()')
port=$(node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => { console.log(String(s.address().port)); s.close(); })')
echo "$password" >"$folder/password"

# PostgreSQL refuses to run as root.
as_owner=()
if [[ $(id -u) == 0 ]]; then
    chown -R nobody "$folder"
    as_owner=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
fi
postgres_tool() { (cd / && "${as_owner[@]}" "$@" --pgdata "$folder/data" </dev/null >>"$folder/tools.log" 2>&1); }

clean_up() {
    postgres_tool pg_ctl stop --mode immediate || true
    rm -rf "$folder"
}
trap clean_up EXIT
trap 'exit 130' INT TERM

settings="-h 127.0.0.1 -p $port -k '' -c fsync=off -c max_connections=400 -c shared_buffers=32MB"
if ! postgres_tool initdb --username berth --pwfile "$folder/password" --auth password --encoding UTF8 --no-locale --no-sync ||
    ! postgres_tool pg_ctl start --log "$folder/server.log" --options "$settings"; then
    cat "$folder"/*.log >&2
    exit 1
fi

cd "$caller"
BERTH_TEST_POSTGRES=postgres://berth:$password@127.0.0.1:$port/postgres "$@"
