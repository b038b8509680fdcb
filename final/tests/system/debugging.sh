#!/bin/sh
# The gdb commands, live and from a core; addr2line on a dump; and a trace in a JSON parser.
set -eu

source=final/tests/system/debuggee.c
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
    cat "$work/said"
    echo "debugging.sh: $what: $*" >&2
    exit 1
}

# build COMPILER BUILD LIBRARY FLAGS [MAKE OPTION...]
build() {
    compiler=$1 folder=$2 library=$3 flags=$4
    shift 4
    make lib CC="$compiler" BUILD="$folder" "$@"
    set -- ./*/include
    for include; do
        shift
        set -- "$@" "-I$include"
    done
    "$compiler" -g "$flags" "$@" $source "$folder/lib/$library" -pthread \
        -Wl,-rpath,"$(realpath "$folder/lib")" -o "$work/debuggee"
}

line_of() {
    grep -n "/\* $1 " $source | cut -d: -f1
}

# expect_frames NAME STATE FUNCTION...: that task is in these functions, each at its marked line.
expect_frames() {
    name=$1 state=$2
    shift 2
    [ "$(grep -c "^fiber [0-9]* \"$name\" on worker [01], $state\$" "$work/said")" -ge 2 ] ||
        fail "\"$name\" is not listed as $state"
    found=$(awk -v name="\"$name\"" '/^[^ ]/ { inside = index($0, name) } inside' "$work/said" |
        sed -n 's/^  #[0-9 ]* \([a-z_]*\) .*debuggee\.c:\([0-9]*\)$/\1:\2/p' | grep -v all_in_place |
        xargs)
    wanted=$(for function; do echo "$function:$(line_of "$function")"; done | xargs)
    [ "$found" = "$wanted" ] || fail "\"$name\" is in [$found], not in [$wanted]"
}

# check_gdb GDB OPTION...: the options bring it to all_in_place.
check_gdb() {
    debugger=$1
    shift
    "$debugger" -q -nx -batch -ex 'source lab3-scheduler/given/weft-gdb.py' "$work/debuggee" "$@" \
        -ex up -ex 'weft fibers' -ex 'weft bt all' -ex 'weft bt 0' -ex 'weft bt first' \
        -ex 'echo still in\n' -ex frame -ex "$last_command" >"$work/said" 2>&1 || true
    ! grep -q 'Python Exception' "$work/said" || fail "the script failed"
    expect_frames first running first_task
    expect_frames spinner running spinner
    expect_frames 'own stack' 'parked: channel receive' take_order waiter
    expect_frames 'copied away' 'parked: channel receive' take_order waiter
    expect_frames occupant 'parked: channel receive' take_order other_waiter
    expect_frames nested 'parked: channel receive' take_order generator resumer
    grep -q 'There is no such task' "$work/said" || fail "a wrong id is not refused"
    grep -q 'Usage: weft bt ID|all' "$work/said" || fail "a name is not refused"
    grep -A1 '^still in' "$work/said" | grep -q '^#1 .*first_task' || fail "the frame has changed"
    ! grep -q "$(printf '\033')" "$work/said" || fail "a name steers the terminal"
}

check_live_and_core() {
    what="$1, live" last_command="weft core $work/core"
    check_gdb gdb -ex 'break all_in_place' -ex run
    id=$(sed -n 's/^fiber \([0-9]*\) "copied away".*/\1/p' "$work/said" | head -1)
    what="$1, from a core" last_command="echo"
    check_gdb gdb "$work/core"
    gdb -q -nx -batch -ex 'source lab3-scheduler/given/weft-gdb.py' "$work/debuggee" "$work/core" \
        -ex "weft bt $id" >"$work/said" 2>&1
    [ "$(grep '^fiber' "$work/said" | cut -d'"' -f2)" = 'copied away' ] || fail "weft bt $id"
}

build "${CC:-cc}" "$BUILD" libweft.a -O0
check_live_and_core 'static library, -O0'
grep -q 'take_order (table=22)' "$work/said" || fail "a copied frame has the wrong argument"

what='a core that gdb wrote by itself'
gdb -q -nx -batch "$work/debuggee" -ex 'break all_in_place' -ex run \
    -ex "generate-core-file $work/core" >"$work/said" 2>&1
gdb -q -nx -batch -ex 'source lab3-scheduler/given/weft-gdb.py' "$work/debuggee" "$work/core" \
    -ex 'weft bt all' >"$work/said" 2>&1 || true
grep -q 'take_order (table=11)\|This core lacks' "$work/said" || fail "no frames, and no reason"

build "${CC:-cc}" "$BUILD" libweft.so -O2
check_live_and_core 'shared library, -O2'

what='dump and trace'
WEFT_TRACE="$work/trace.json" "$work/debuggee" >"$work/said"
offset=$(sed -n 's/^ *other_waiter (.*+\(0x[0-9a-f]*\))$/\1/p' "$work/said")
addr2line -e "$work/debuggee" "${offset:-0}" | grep -q "debuggee.c:$(line_of other_waiter)\b" ||
    fail "addr2line does not find the call in other_waiter"
"${PYTHON:-python3}" - "$work/trace.json" <<'PYTHON' || fail "the trace is wrong"
import json, sys
with open(sys.argv[1], encoding="utf-8") as file:
    turns = [event for event in json.load(file) if event.get("ph") == "X"]
names = {turn["name"] for turn in turns}
assert {"first", "spinner", '"],\\\n\033[2J\ufffd\ufffd \u00e9', "\u20ac" * 10 + "\ufffd"} <= names, names
for thread in {turn["tid"] for turn in turns}:
    own = [turn for turn in turns if turn["tid"] == thread]
    assert all(a["ts"] + a["dur"] <= b["ts"] + 0.001 for a, b in zip(own, own[1:])), own
PYTHON

build "${CC:-cc}" "$BUILD/ucontext" libweft.a -O2 CONTEXT=ucontext
check_live_and_core 'ucontext'

if [ "$(uname -m)" != aarch64 ]; then
    build aarch64-linux-gnu-gcc "$BUILD/aarch64-lib" libweft.a -O2
    qemu-aarch64 -L /usr/aarch64-linux-gnu -g "$work/socket" "$work/debuggee" >/dev/null 2>&1 &
    emulator=$!
    trap 'kill -9 $emulator 2>/dev/null || true; rm -rf "$work"' EXIT
    until [ -S "$work/socket" ]; do
        kill -0 $emulator
        sleep 0.1
    done
    what='aarch64, live' last_command=kill
    check_gdb gdb-multiarch -ex 'set sysroot /usr/aarch64-linux-gnu' \
        -ex "target remote $work/socket" -ex 'break all_in_place' -ex continue
fi
