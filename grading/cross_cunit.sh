#!/bin/sh
# Usage: cross_cunit.sh FOLDER aarch64|x86_64
# Unpacks the distribution's CUnit for that CPU into FOLDER/usr. It keeps package lists of its own
# there, so it needs no root and adds no architecture to the system.
set -eu

libraries=usr/lib/$2-linux-gnu
case $2 in
aarch64) architecture=arm64 ;;
*) architecture=amd64 ;;
esac

mkdir -p "$1/lists/partial"
cd "$1"
[ ! -f "$libraries/libcunit.a" ] || exit 0

apt_for_cpu() {
    apt-get -qq -o APT::Architecture=$architecture -o APT::Architectures::=$architecture \
        -o Dir::State::Lists="$PWD/lists" -o Dir::State::Status=/dev/null -o Dir::Cache="$PWD" \
        -o Acquire::Languages=none "$@"
}

apt_for_cpu update || true # as in setup.sh
apt_for_cpu download libcunit1-dev:$architecture
dpkg-deb --extract libcunit1-dev_*_$architecture.deb .
# Without the dangling link to the shared library, the linker takes the static one.
rm -rf lists ./*.bin "$libraries/libcunit.so"
