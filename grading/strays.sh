#!/bin/sh
# Usage: strays.sh OBJECTS 'ADDED...' SOURCE...
# Prints the sources that a program is to be linked without, and says why on standard error.
# OBJECTS is the folder into which the SOURCEs have been compiled, as far as they compile. ADDED
# are those that the student has added to a skeleton/: no other file is ever left out.
set -eu
export LC_ALL=C

objects=$1
added=$2
shift 2

folders=$(printf '%s\n' "$@" | sed -n 's,/skeleton/.*,/skeleton,p' | sort -u)
[ -n "$folders" ] || exit 0

for folder in $folders; do
    for path in "$folder"/*.[cS]; do
        case $path in
        *[!A-Za-z0-9_./-]*)
            printf '%s\n' "$@" | grep -qxF -e "$path" || [ ! -f "$path" ] ||
                printf '%s is left out: name it with letters, digits, - and _.\n' "$path" >&2
            ;;
        esac
    done
done

compiled=
broken=
for source; do
    object=$objects/${source%.*}.o
    if [ -e "$object" ]; then
        case $source in
        */skeleton/*) compiled="$compiled $object" ;;
        *) compiled="$compiled ${added:+$object}" ;;
        esac
    else
        case " $added " in
        *" $source "*)
            echo "$source"
            error=$(sed -n '/[Ee]rror/{p;q;}' "$object.log")
            printf '%s is left out: it does not compile (%s).\n' "$source" "$error" >&2
            ;;
        *) broken="$broken $source" ;;
        esac
    fi
done

# shellcheck disable=SC2086 # lists of paths without spaces
{
    [ -z "$added" ] || grep -ho '[A-Za-z0-9_]*(' ./*/include/weft/*.h | sed 's/^/public /; s/($//'
    # A backup must not quietly stand in for a file that does not compile, so that file's
    # functions are read from its text.
    for source in $broken; do
        sed -En -e 's/^\w*function (\w+)\s*$/\1/p' \
            -e '/^static|;\s*$/!s/^\w[^(]*\b(\w+)\(.*/\1/p' "$source" |
            while read -r name; do echo "$objects/${source%.*}.o: $name T"; done
    done
    nm --print-file-name --portability --extern-only $compiled 2>/dev/null
} | awk -v objects="$objects" -v sources="$*" -v added="$added" -f grading/strays.awk
