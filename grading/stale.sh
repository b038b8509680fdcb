#!/bin/sh
# Usage: stale.sh RECORD BUILD FOLDER...
# Removes each object in BUILD that was made from a file whose content has changed. Make goes by
# file times, and a file that is moved or unpacked into place may look older than its object.
# RECORD holds the checksums that the sources in the FOLDERs had last time.
set -eu
export LC_ALL=C

record=$1
build=$2
shift 2

now=$(find -L "$@" -type f \( -name '*.[chS]' -o -name '*.inc' -o -name '*.def' \) \
    -exec cksum {} + | sort)
before=$(cat "$record" 2>/dev/null || true)
[ "$now" != "$before" ] || exit 0

# Names, not paths: a new header may hide one of the same name in another folder.
changed=$(printf '%s\n' "$before" "$now" | sort | uniq -u | sed -n 's,.*/,/,p')

# Beside each object, the compiler has listed the files that it read.
find "$build"/*/obj -name '*.d' -exec grep -lF -e "$changed" {} + 2>/dev/null |
    sed 's/d$/o/' | xargs -r rm -f

printf '%s\n' "$now" >"$record.$$"
mv -f "$record.$$" "$record"
