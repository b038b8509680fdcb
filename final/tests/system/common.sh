# shellcheck shell=bash
# Sourced by the system tests: a private folder, servers that always get stopped, and checks.
set -euo pipefail

# The options of the make that runs the tests are not meant for the makes that they run.
unset MAKEFLAGS MFLAGS MAKELEVEL FROM BASE LAB VARIANT PREFIX DESTDIR LD_LIBRARY_PATH
export LC_ALL=C
BUILD=${BUILD:-build}
export -n BUILD
programs=$PWD/final/tests/system/programs
scratch=$(mktemp -d)
servers=()

clean_up() {
    # To each of these servers SIGINT means "stop now", and to PostgreSQL "with every child".
    for pid in "${servers[@]}"; do
        kill -CONT "$pid" 2>/dev/null || continue
        kill -INT "$pid"
        timeout 20 tail --sleep-interval=0.05 --pid="$pid" -f /dev/null || kill -KILL "$pid"
    done
    rm -rf "$scratch"
}
trap clean_up EXIT
trap 'exit 1' INT TERM HUP

fail() {
    echo "    FAILED: $*" >&2
    exit 1
}

passed() {
    echo "    ok: $*"
}

# same WHAT GOT WANTED
same() {
    [ "$2" = "$3" ] || fail "$1: < got, > wanted"$'\n'"$(diff <(echo "$2") <(echo "$3"))"
}

# Shows the command's output only if it fails.
quietly() {
    "$@" >"$scratch/output" 2>&1 || { cat "$scratch/output" >&2 && fail "$*"; }
}

# refuses TEXT COMMAND...: the command fails, and says this.
refuses() {
    local text=$1
    shift
    if "$@" >"$scratch/output" 2>&1; then fail "this should have failed: $*"; fi
    grep -qF -- "$text" "$scratch/output" || fail "$* did not say '$text': $(<"$scratch/output")"
}

# For programs that hang if a call blocks its worker.
run() {
    timeout --kill-after=5 120 "$@"
}

# start_server NAME READY_TEXT COMMAND...: sets server_pid, and returns once its log has that text.
start_server() {
    local log=$scratch/$1.log ready=$2
    shift 2
    "$@" >"$log" 2>&1 &
    server_pid=$!
    servers+=("$server_pid")
    for _ in $(seq 1200); do
        if grep -qsF -- "$ready" "$log"; then return; fi
        kill -0 "$server_pid" 2>/dev/null || break
        sleep 0.05
    done
    fail "$* did not start: $(<"$log")"
}

# Installs the checkout's library where pkg-config finds it, and sets prefix.
install_weft() {
    prefix=$scratch/weft
    quietly make BUILD="$BUILD" install PREFIX="$prefix"
    export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
}

# build OUTPUT PACKAGES COMPILER ARGUMENT...: pkg-config's flags come last, spaces and all.
build() {
    local output=$1 packages=$2 flags=()
    shift 2
    if [ -n "$packages" ]; then
        # shellcheck disable=SC2162,SC2086 # read undoes pkg-config's backslashes; a list of words
        read -a flags <<<"$(pkg-config --cflags --libs $packages)"
    fi
    quietly "$@" -Wall -Wextra -Werror -I"$programs" "${flags[@]}" -o "$scratch/$output"
}

# build_example SOURCE: in the scratch folder, with the command from its top comment.
build_example() {
    local command
    command=$(sed -n 's/^ \*     \(cc .*\)/\1/p' "$1")
    [ -n "$command" ] || fail "$1 does not say how to build it"
    cp "$1" "${1%/*}"/*.h "$scratch"
    (cd "$scratch" && quietly sh -c "$command")
}

# start_example NAME ARGUMENT...: sets server_pid and port.
start_example() {
    start_server "$1" 'Listening on' "$scratch/$1" "${@:2}" 0
    # shellcheck disable=SC2034 # for the caller
    port=$(sed -n 's/^Listening on .*://p' "$scratch/$1.log")
}
