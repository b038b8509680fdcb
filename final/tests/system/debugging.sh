#!/bin/bash
# The gdb commands, live and from a core; addr2line on a dump; and a trace in a JSON parser.
source final/tests/system/common.sh

source=final/tests/system/programs/debuggee.c

wrong() {
    cat "$scratch/said"
    fail "$what: $*"
}

# build_debuggee COMPILER BUILD LIBRARY FLAG [MAKE OPTION...]
build_debuggee() {
    local includes=(./*/include)
    quietly make lib CC="$1" BUILD="$2" "${@:5}"
    build debuggee '' "$1" -g "$4" "${includes[@]/#/-I}" $source "$2/lib/$3" -pthread \
        -Wl,-rpath,"$(realpath "$2/lib")"
}

line_of() {
    grep -n "/\* $1 " $source | cut -d: -f1
}

# expect_frames NAME STATE FUNCTION...: that task is in these functions, each at its marked line.
expect_frames() {
    name=$1 state=$2
    shift 2
    [ "$(grep -c "^fiber [0-9]* \"$name\" on worker [01], $state\$" "$scratch/said")" -ge 2 ] ||
        wrong "\"$name\" is not listed as $state"
    found=$(awk -v name="\"$name\"" '/^[^ ]/ { inside = index($0, name) } inside' "$scratch/said" |
        sed -n 's/^  #[0-9 ]* \([a-z_]*\) .*debuggee\.c:\([0-9]*\)$/\1:\2/p' | sed /all_in_place/d |
        xargs)
    wanted=$(for function; do echo "$function:$(line_of "$function")"; done | xargs)
    [ "$found" = "$wanted" ] || wrong "\"$name\" is in [$found], not in [$wanted]"
}

# check_gdb GDB OPTION...: the options bring it to all_in_place.
check_gdb() {
    debugger=$1
    shift
    run "$debugger" -q -nx -batch -ex 'source lab3-scheduler/given/weft-gdb.py' "$scratch/debuggee" "$@" \
        -ex up -ex 'weft fibers' -ex 'weft bt all' -ex 'weft bt 0' -ex 'weft bt first' \
        -ex 'echo still in\n' -ex frame -ex "$last_command" >"$scratch/said" 2>&1 || true
    ! grep -q 'Python Exception' "$scratch/said" || wrong "the script failed"
    expect_frames first running first_task
    expect_frames spinner running spinner
    expect_frames 'own stack' 'parked: channel receive' take_order waiter
    expect_frames 'copied away' 'parked: channel receive' take_order waiter
    expect_frames occupant 'parked: channel receive' take_order other_waiter
    expect_frames nested 'parked: channel receive' take_order generator resumer
    grep -q 'There is no such task' "$scratch/said" || wrong "a wrong id is not refused"
    grep -q 'Usage: weft bt ID|all' "$scratch/said" || wrong "a name is not refused"
    grep -A1 '^still in' "$scratch/said" | grep -q '^#1 .*first_task' || wrong "the frame has changed"
    ! grep -q "$(printf '\033')" "$scratch/said" || wrong "a name steers the terminal"
    passed "gdb: $what"
}

check_live_and_core() {
    what="$1, live" last_command="weft core $scratch/core"
    check_gdb gdb -ex 'break all_in_place' -ex run
    id=$(sed -n 's/^fiber \([0-9]*\) "copied away".*/\1/p' "$scratch/said" | sed -n 1p)
    what="$1, from a core" last_command="echo"
    check_gdb gdb "$scratch/core"
    gdb -q -nx -batch -ex 'source lab3-scheduler/given/weft-gdb.py' "$scratch/debuggee" "$scratch/core" \
        -ex "weft bt $id" >"$scratch/said" 2>&1
    [ "$(grep '^fiber' "$scratch/said" | cut -d'"' -f2)" = 'copied away' ] || wrong "weft bt $id"
}

build_debuggee "${CC:-cc}" "$BUILD" libweft.a -O0
check_live_and_core 'static library, -O0'
grep -q 'take_order (table=22)' "$scratch/said" || wrong "a copied frame has the wrong argument"

what='a core that gdb wrote by itself'
gdb -q -nx -batch "$scratch/debuggee" -ex 'break all_in_place' -ex run \
    -ex "generate-core-file $scratch/core" >"$scratch/said" 2>&1
gdb -q -nx -batch -ex 'source lab3-scheduler/given/weft-gdb.py' "$scratch/debuggee" "$scratch/core" \
    -ex 'weft bt all' >"$scratch/said" 2>&1 || true
grep -q 'take_order (table=11)\|This core lacks' "$scratch/said" || wrong "no frames, and no reason"

build_debuggee "${CC:-cc}" "$BUILD" libweft.so -O2
check_live_and_core 'shared library, -O2'

what='dump and trace'
WEFT_TRACE="$scratch/trace.json" "$scratch/debuggee" >"$scratch/said"
offset=$(sed -n 's/^ *other_waiter (.*+\(0x[0-9a-f]*\))$/\1/p' "$scratch/said")
addr2line -e "$scratch/debuggee" "${offset:-0}" | grep -q "debuggee.c:$(line_of other_waiter)\b" ||
    wrong "addr2line does not find the call in other_waiter"
"${PYTHON:-python3}" - "$scratch/trace.json" <<'PYTHON' || wrong "the trace is wrong"
import json, sys
with open(sys.argv[1], encoding="utf-8") as file:
    turns = [event for event in json.load(file) if event.get("ph") == "X"]
names = {turn["name"] for turn in turns}
assert {"first", "spinner", '"],\\\n\033[2J\ufffd\ufffd \u00e9', "\u20ac" * 10 + "\ufffd"} <= names, names
for thread in {turn["tid"] for turn in turns}:
    own = [turn for turn in turns if turn["tid"] == thread]
    assert all(a["ts"] + a["dur"] <= b["ts"] + 0.001 for a, b in zip(own, own[1:])), own
PYTHON

build_debuggee "${CC:-cc}" "$BUILD/ucontext" libweft.a -O2 CONTEXT=ucontext
check_live_and_core 'ucontext'

if [ "$(uname -m)" != aarch64 ]; then
    build_debuggee aarch64-linux-gnu-gcc "$BUILD/aarch64-lib" libweft.a -O2
    qemu-aarch64 -E STAND_STILL=1 -L /usr/aarch64-linux-gnu -g "$scratch/socket" "$scratch/debuggee" >/dev/null 2>&1 &
    emulator=$!
    servers+=("$emulator")
    until [ -S "$scratch/socket" ]; do
        kill -0 $emulator
        sleep 0.1
    done
    what='aarch64, live' last_command=kill
    check_gdb gdb-multiarch -ex 'set sysroot /usr/aarch64-linux-gnu' \
        -ex "target remote $scratch/socket" -ex 'break all_in_place' -ex continue
fi
