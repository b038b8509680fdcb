#!/bin/sh
# A short soak, plainly and under each sanitizer.
set -eu

for variant in release asan tsan; do
    make soak BUILD="$BUILD" VARIANT=$variant SEED=1 SECONDS=3
done
