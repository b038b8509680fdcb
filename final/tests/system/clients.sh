#!/bin/bash
# Unmodified client libraries, a hundred tasks at once on one worker. See programs/crowd.h.
. final/tests/system/common.sh

free_port() {
    python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

# try_client NAME PKG_CONFIG_NAME ARGUMENT...
try_client() {
    build "$1" "weft $2" cc -O2 "$programs/$1.c"
    quietly run "$scratch/$1" "${@:3}"
}

install_weft

try_client with_sqlite sqlite3 "$scratch/shared.db"
passed 'SQLite: 100 tasks share one connection'

port=$(free_port)
start_server redis 'Ready to accept' \
    redis-server --bind 127.0.0.1 --port "$port" --dir "$scratch" --save ''
try_client with_hiredis hiredis "$port"
passed 'hiredis: Redis counts 100 blocked pops'

build_example final/examples/redis_client.c
quietly run "$scratch/redis_client" "$port"
grep -q '^100 waits' "$scratch/output" || fail "redis_client said: $(<"$scratch/output")"
refuses 'usage:' "$scratch/redis_client" 1x
quietly redis-cli -p "$port" config set requirepass needed
refuses 'NOAUTH' run "$scratch/redis_client" "$port"
passed 'the Redis example'

postgres_bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
home=$scratch/postgres
password=$(openssl rand -hex 16)
mkdir -m 700 "$home"
echo "$password" >"$home/password"
# PostgreSQL will not run as root.
as_owner=(env --chdir="$home")
if [ "$(id -u)" = 0 ]; then
    chmod o+x "$scratch"
    chown -R nobody "$home"
    as_owner+=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
fi
quietly "${as_owner[@]}" "$postgres_bin/initdb" --no-sync --username=weft --auth=scram-sha-256 \
    --pwfile=password data
port=$(free_port)
start_server postgres 'ready to accept' "${as_owner[@]}" "$postgres_bin/postgres" -D data -F \
    -h 127.0.0.1 -p "$port" -k '' -N 120 -c shared_buffers=16MB
PGPASSWORD=$password try_client with_libpq libpq \
    "host=localhost port=$port user=weft dbname=postgres"
passed 'libpq: PostgreSQL counts 100 sessions in pg_sleep'

build_example final/examples/http_server.c
start_example http_server -w 1
kill -STOP "$server_pid"
try_client with_libcurl libcurl "http://localhost:$port/" "$server_pid"
passed 'libcurl: 100 requests wait for the HTTP example at once'

quietly openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
    -keyout "$scratch/key.pem" -out "$scratch/certificate.pem"
try_client with_openssl openssl "$scratch/certificate.pem" "$scratch/key.pem"
passed 'OpenSSL: 100 clients and their servers, on blocking sockets'
