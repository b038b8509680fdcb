#!/bin/bash
# The example servers: built both ways, checked by examples_test.py, and loaded by wrk and ab.
. final/tests/system/common.sh

quietly make BUILD="$BUILD" examples
EXAMPLES=$BUILD/examples python3 -B final/tests/system/examples_test.py

install_weft
build_example final/examples/echo_server.c
ulimit -Sn "$(ulimit -Hn)"

# load WANTED UNWANTED COMMAND...: patterns for the command's report.
load() {
    quietly run "${@:3}"
    if ! grep -qE "$1" "$scratch/output" || grep -qE "$2" "$scratch/output"; then
        fail "${*:3}: $(<"$scratch/output")"
    fi
}

for example in http_server http_callbacks; do
    build_example final/examples/$example.c
    start_example $example -w 2
    url=http://127.0.0.1:$port/
    load '^ *[1-9][0-9]{3,} requests in' 'Socket errors|Non-2xx' \
        wrk --threads 1 --connections 1000 --duration 3s --timeout 60s "$url"
    for keep_alive in '' -k; do
        load '^Complete requests: +5000$' '^Failed requests: +[1-9]|Non-2xx|Write errors' \
            ab -q $keep_alive -n 5000 -c 100 "$url"
    done
    grep -qE '^Keep-Alive requests: +5000$' "$scratch/output" || fail 'ab -k was not kept alive'
    kill -TERM "$server_pid"
    wait "$server_pid" || fail "$example exited with $?: $(<"$scratch/$example.log")"
    unset 'servers[-1]'
    passed "$example: wrk with 1,000 connections, and ab with and without keep-alive"
done
