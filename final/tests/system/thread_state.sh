#!/bin/bash
# C++ exceptions and a library's pthread keys belong to the task, however the program is put
# together. And a large frame cannot step over a stack's guard.
. final/tests/system/common.sh

install_weft
ulimit -c 0
compile() {
    quietly "${@:2}" -O2 -g -gdwarf-4 -fPIC -Wall -Wextra -Werror -I"$prefix/include" -c \
        -o "$scratch/$1.o"
}
compile caller cc "$programs/side_by_side.c"
compile exceptions g++ -std=c++17 "$programs/exceptions.cpp"
compile clang clang++ -std=c++17 "$programs/exceptions.cpp"
compile error_queue cc "$programs/error_queue.c"
cd "$scratch"

own_runtime=(-static-libstdc++ -static-libgcc)
for package in weft weft-static; do
    build shared $package g++ caller.o exceptions.o
    build static $package g++ caller.o exceptions.o "${own_runtime[@]}"
    build clang $package clang++ caller.o clang.o
    for program in shared static clang; do quietly run ./$program; done
    passed "$package: exceptions, with libstdc++ shared and static, by g++ and clang++"
done
quietly run valgrind -q --error-exitcode=1 --leak-check=full --fair-sched=yes ./shared
passed 'exceptions under Valgrind'

# The names have no folder: dlopen must still see whose run path to search.
build libshared.so '' g++ -shared exceptions.o
build libhidden.so '' g++ -shared exceptions.o "${own_runtime[@]}" -Wl,--exclude-libs,ALL
build liberrors.so '' cc -shared error_queue.o -lcrypto
for package in weft-static weft; do
    build host $package cc caller.o "-Wl,--enable-new-dtags,-rpath,$scratch"
    for library in shared hidden errors; do quietly run ./host lib$library.so; done
    passed "$package: a C program that loads C++, or OpenSSL, in a task"
done

for allocator in libjemalloc.so.2 libtcmalloc_minimal.so.4; do
    path=$(cc -print-file-name=$allocator)
    [ -f "$path" ] || fail "$allocator is not installed"
    for preload in "$path" "$prefix/lib/libweft.so $path"; do
        for library in shared errors; do
            quietly run env LD_PRELOAD="$preload" ./host lib$library.so
        done
    done
    passed "with $allocator, before and after Weft"
done

for package in weft weft-static; do
    for compiler in gcc clang; do
        build big_frame $package $compiler -O2 "$programs/big_frame.c"
        refuses 'stack overflow in fiber' run ./big_frame 2>/dev/null
    done
done
passed "with pkg-config's flags, a frame of 250 KiB is reported as an overflow"
