#!/bin/sh
# Usage: install.sh install|uninstall HEADER...
# Run by final/library.mk, which sets PREFIX, DESTDIR, VERSION, SONAME, BUILT and TREE.
set -eu
umask 022

goal=$1
shift

fail() {
    echo "make $goal: $*" >&2
    exit 1
}

# Not every shell expands the tilde in PREFIX=~/dir.
absolute() {
    case $1 in
    \~ | \~/*) realpath -ms -- "$HOME${1#\~}" ;;
    *) realpath -ms -- "$1" ;;
    esac
}

[ -n "$PREFIX" ] || fail "PREFIX is empty: name a folder, such as PREFIX=/usr/local"
prefix=$(absolute "$PREFIX")
prefix=${prefix%/}
case $prefix in
*[:,\$[:cntrl:]]*)
    fail "$prefix: the linker's search path cannot hold a colon, comma, dollar or control character"
    ;;
esac
root=${DESTDIR:+$(absolute "$DESTDIR")}$prefix

# pc_file DESCRIPTION LIBS
pc_file() {
    cat <<END
prefix=$(printf '%s\n' "$prefix" | sed 's/[ "#'\''\\]/\\&/g')
includedir=\${prefix}/include
libdir=\${prefix}/lib

Name: Weft
Description: $1
Version: $VERSION
Cflags: -I\${includedir} -pthread -fstack-clash-protection
Libs: $2 -pthread
END
}

install_files() {
    for folder in include/weft lib/pkgconfig; do
        mkdir -p "$root/$folder" || fail "cannot write to $root: choose another PREFIX, or use sudo"
    done
    install -m 644 "$@" "$root/include/weft"
    install -m 644 "$BUILT/libweft.a" "$root/lib"
    install -m 755 "$BUILT/libweft.so.$VERSION" "$root/lib"
    ln -sf "libweft.so.$VERSION" "$root/lib/$SONAME"
    ln -sf "$SONAME" "$root/lib/libweft.so"

    # The program must load libweft before libc even if only one of its libraries calls Weft.
    libs="-L\${libdir} -Wl,--push-state,--no-as-needed -lweft -Wl,--pop-state"
    # The run path goes first: pkgconf does not escape spaces in a -Wl option next to another.
    case $prefix in
    '' | /usr) ;;
    *) libs="-Wl,-rpath,\${libdir} $libs" ;;
    esac
    about='Fibers on which blocking socket code runs unchanged'
    pc_file "$about" "$libs" >"$root/lib/pkgconfig/weft.pc"
    # The linker exports the hooks that libc has too. A C++ plug-in of a C program also needs these.
    guards=$(printf ',--export-dynamic-symbol=__cxa_guard_%s' acquire release abort)
    pc_file "$about (linked into the program)" "-L\${libdir} -l:libweft.a -ldl -Wl$guards" \
        >"$root/lib/pkgconfig/weft-static.pc"

    gdb_commands=lab3-scheduler/given/weft-gdb.py
    [ ! -f $gdb_commands ] || install -D -m 644 -t "$root/share/weft" $gdb_commands
    echo "Installed Weft $VERSION, with final/$TREE/, in ${root:-/}"
}

uninstall_files() {
    [ -e "$root/lib/pkgconfig/weft.pc" ] || [ -d "$root/include/weft" ] ||
        fail "Weft is not installed in ${root:-/}: give the PREFIX that it was installed with"
    for header; do
        rm -f "$root/include/weft/${header##*/}"
    done
    for file in libweft.a libweft.so "$SONAME" "libweft.so.$VERSION" pkgconfig/weft.pc \
        pkgconfig/weft-static.pc; do
        rm -f "$root/lib/$file"
    done
    rm -f "$root/share/weft/weft-gdb.py"
    for folder in "$root/include/weft" "$root/share/weft"; do
        [ ! -d "$folder" ] || rmdir --ignore-fail-on-non-empty "$folder"
    done
    echo "Removed Weft $VERSION from ${root:-/}"
}

"${goal}_files" "$@"
