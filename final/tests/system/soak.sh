#!/bin/sh
# A short soak, plainly and under each sanitizer.
set -eu

for variant in release asan tsan; do
    make soak BUILD="$BUILD" VARIANT=$variant SEED=1 SECONDS=3
done
# The explorer needs a folder whose lock `make test-full` does not hold.
make soak BUILD="$BUILD/nested" SECONDS=1 SCHEDULES=3 LAB=1 |
    grep '^[1-9][0-9]* schedules of .* found nothing'
