#!/bin/bash
# The hooked locks under the C++ library and jemalloc, and before main, however Weft is linked.
. final/tests/system/common.sh

install_weft
quietly g++ -std=c++20 -O1 -Wall -Wextra -Werror -I"$prefix/include" -c \
    "$programs/with_cxx_threads.cpp" -o "$scratch/cxx.o"

for package in weft weft-static; do
    build cxx $package g++ "$scratch/cxx.o"
    for workers in 0 1 2; do
        quietly run "$scratch/cxx" $workers
    done
    passed "$package: C++ threads, futures, latches, atomics, conditions, call_once and statics"

    for jemalloc in -ljemalloc "$(cc -print-file-name=libjemalloc_pic.a)"; do
        build jemalloc $package cc -O2 "$programs/with_jemalloc.c" "$jemalloc" -lm
        quietly run "$scratch/jemalloc"
    done
    passed "$package: no task gives way inside jemalloc, shared or static"

    build early $package cc -O2 "$programs/early_locks.c"
    quietly run "$scratch/early"
    passed "$package: locks from before the constructors, and in at-fork handlers"
done
same "the guards that a C program offers a C++ plug-in" \
    "$(nm -D --defined-only "$scratch/early" | grep -c __cxa_guard_)" 3

build early weft cc -O2 -DOLD_CONDITIONS -DPREINIT_FORK_HANDLER "$programs/early_locks.c"
quietly run "$scratch/early"
passed 'a program that is bound to the first version of the condition calls'

preloaded="$(cc -print-file-name=libjemalloc.so) $prefix/lib/libweft.so"
pipeline='seq 300000 | sort -rn --parallel=2 | cksum'
same 'a sort on threads' "$(run env LD_PRELOAD="$preloaded" bash -c "$pipeline" 2>&1)" \
    "$(bash -c "$pipeline")"
passed 'LD_PRELOAD beside jemalloc'
