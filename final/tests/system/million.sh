#!/bin/bash
# A million parked tasks. Each takes a page and a little more.
source final/tests/system/common.sh

skip() {
    echo "  skipped: $*"
    exit 0
}

needed=$((($(getconf PAGESIZE) + 2048) * 1000000))
available=$(($(awk '/^MemAvailable:/ { print $2 }' /proc/meminfo) * 1024))
[ $available -ge $needed ] || skip "it needs $((needed >> 20)) MiB, and $((available >> 20)) are free"

group=/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)
for file in "$group/memory.max" /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes; do
    limit=$(cat "$file" 2>/dev/null || echo max)
    [ "$limit" = max ] || [ "$limit" -ge $needed ] || skip "$file allows less than $((needed >> 20)) MiB"
done
if [ "$(cat /proc/sys/vm/overcommit_memory)" = 2 ] ||
    ! grep -q '^Max address space *unlimited' /proc/self/limits; then
    skip "it needs 200 GB of address space, and vm.overcommit_memory or ulimit -v limits that"
fi

install_weft
build million weft "${CC:-cc}" -O2 "$programs/million.c"
"$scratch/million"
