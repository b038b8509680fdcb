#!/bin/sh
# Usage: cpus.sh [PROC_FOLDER]
# Prints how many CPUs we can keep busy: those that we may run on, or fewer under a cgroup's quota,
# which nproc does not see. final/given/runtime/cpu_quota.c does the same for the library.
proc=${1:-/proc/self}
cpus=$(nproc)

heed_quota_of() {
    quota=max
    if [ -r "$1/cpu.max" ]; then
        read -r quota period <"$1/cpu.max"
    elif [ -r "$1/cpu.cfs_quota_us" ]; then
        read -r quota <"$1/cpu.cfs_quota_us"
        read -r period <"$1/cpu.cfs_period_us"
    fi
    case $quota in
    [1-9]*) [ "$quota" -ge $((cpus * period)) ] || cpus=$(((quota + period - 1) / period)) ;;
    esac
}

# Usage: heed_hierarchy MOUNT_PATTERN CONTROLLERS_PATTERN
# A container's mount may begin below the hierarchy's root, and every group above ours limits us.
heed_hierarchy() {
    group=$(sed -En "s/^[0-9]+:$2:(.*)/\2/p" "$proc/cgroup")
    while read -r root mount; do
        case $group/ in
        "${root%/}"/*)
            below=${group#"${root%/}"}/
            while [ -n "$mount" ] && [ -n "$below" ]; do
                below=${below%/*}
                heed_quota_of "$mount$below"
            done
            ;;
        esac
    done <<END
$(sed -En "s/^\S+ \S+ \S+ (\S+ \S+) .* - $1.*/\1/p" "$proc/mountinfo")
END
}

if [ -r "$proc/cgroup" ]; then
    heed_hierarchy 'cgroup2 ' '()'
    heed_hierarchy 'cgroup .*\bcpu\b' '([^:]*\bcpu\b[^:]*)'
fi
echo "$cpus"
