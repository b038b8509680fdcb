#!/bin/sh
# Gradescope runs this once, as root, to build the autograder's image.
set -eu
cd "$(dirname "$0")"

PATH=/usr/sbin:/usr/bin:/sbin:/bin sh course/grading/setup.sh grade
PYTHONPATH=course/grading python3 -B -m weftgrade.kit.container prepare
