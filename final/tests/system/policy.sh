#!/bin/bash
# Lab 3's tests pass on libweft's tuned policy too.
exec make --no-print-directory check LAB=3 WEFT_POLICY=tuned VALGRIND=no BUILD="${BUILD:-build}"
