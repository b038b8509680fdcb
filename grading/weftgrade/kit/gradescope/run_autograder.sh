#!/bin/sh
# Gradescope copies this to /autograder, and runs it as root for each submission.
set -eu
cd "$(dirname "$0")"
[ -d source ] || cd ..

mkdir -p results
echo '{"score": 0, "output": "The autograder did not start. Please tell your instructor."}' \
    >results/results.json
cd source
PYTHONPATH=course/grading exec python3 -B -m weftgrade.kit.container grade
