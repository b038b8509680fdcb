#!/bin/bash
# Lab 3's tests pass on libweft's tuned policy too.
# In a folder of its own, because `make test-full` holds the lock of $BUILD.
exec make --no-print-directory check LAB=3 WEFT_POLICY=tuned VALGRIND=no BUILD="${BUILD:-build}/nested"
