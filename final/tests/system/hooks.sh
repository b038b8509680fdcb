#!/bin/bash
# The hooks are active however Weft comes into a process, or else weft_run says why not.
. final/tests/system/common.sh

install_weft
hardened=(-O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64 '-Wl,--as-needed')
here=("-L$scratch" "-Wl,-rpath,$scratch")
build liblibrary.so '' cc "${hardened[@]}" -shared -fPIC "$programs/library.c"

for package in weft weft-static; do
    build lifetime $package cc "${hardened[@]}" "$programs/lifetime.c" "${here[@]}" -llibrary
    said=$(run "$scratch/lifetime") || fail "$package: lifetime.c got only as far as: $said"
    same $package "${said//$'\n'/, }" "constructor, main, child, task's child, atexit, destructor"
    passed "$package: in constructors, forked children, exit handlers and another library"
done

build libplugin.so weft cc "${hardened[@]}" -shared -fPIC "$programs/plugin.c" "${here[@]}" -llibrary
build host '' cc "$programs/host.c" -Wl,--no-as-needed -ldl
host=("$scratch/host" "$scratch/libplugin.so")
quietly run env LD_PRELOAD="$prefix/lib/libweft.so" "${host[@]}"
passed 'a plug-in, with LD_PRELOAD'

refuses 'LD_PRELOAD=libweft.so' run "${host[@]}"
refuses 'Function not implemented' run "${host[@]}"
passed 'a plug-in without it: weft_run explains, and fails'

echo 'int plugin_main(void); int main(void) { return plugin_main(); }' >"$scratch/indirect.c"
build indirect weft cc "${hardened[@]}" "$scratch/indirect.c" "${here[@]}" -lplugin
quietly run "$scratch/indirect"
passed 'a program that uses Weft only through a library, linked with --as-needed'

# Preloading reaches every program that the host starts.
pipeline='seq 20000 | sort -rn | gzip | gunzip | cksum'
same 'a pipeline' "$(run env LD_PRELOAD="$prefix/lib/libweft.so" bash -c "$pipeline" 2>&1)" \
    "$(bash -c "$pipeline")"
passed 'programs that never use Weft are unchanged by LD_PRELOAD'
