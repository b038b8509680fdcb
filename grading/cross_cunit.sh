#!/bin/sh
# Usage: cross_cunit.sh FOLDER
# Unpacks the distribution's CUnit for arm64 into FOLDER/usr. It keeps package lists of its own
# there, so it needs no root and adds no architecture to the system.
set -eu

mkdir -p "$1/lists/partial"
cd "$1"
[ ! -f usr/lib/aarch64-linux-gnu/libcunit.a ] || exit 0

apt_for_arm64() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures::=arm64 \
        -o Dir::State::Lists="$PWD/lists" -o Dir::State::Status=/dev/null -o Dir::Cache="$PWD" \
        -o Acquire::Languages=none "$@"
}

apt_for_arm64 update || true # as in setup.sh
apt_for_arm64 download libcunit1-dev:arm64
dpkg-deb --extract libcunit1-dev_*_arm64.deb .
# Without the dangling link to the shared library, the linker takes the static one.
rm -rf lists ./*.bin usr/lib/aarch64-linux-gnu/libcunit.so
