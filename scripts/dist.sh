#!/usr/bin/env bash
# Makes the release tarball and its checksum in $1/dist, an absolute path. The library is linked against an old
# glibc, so that it loads on any Linux that still runs a supported server.
set -euo pipefail

glibc=2.17
target="$(uname -m)-unknown-linux-gnu"
name="sluice-$(cargo pkgid | sed 's/.*[#@]//')-$(uname -m)-linux"
folder="$1/dist/$name"

# From a folder that Zig is not under, or it gives bindgen relative paths to its headers.
(cd src && cargo zigbuild --locked --release --target "$target.$glibc" --target-dir "$1")
rm -rf "$folder"
mkdir -p "$folder"
cp -r "$1/$target/release/libsluice.so" LICENSE README.md CHANGELOG.md docs "$folder"
cp docs/sluice.conf "$folder"

newest=$(objdump -T "$folder/libsluice.so" | sed -n 's/.*GLIBC_\([0-9.]*\).*/\1/p' | cat - <(echo $glibc) | sort -V | tail -n 1)
if [ "$newest" != $glibc ]; then
    echo "the library needs glibc $newest, not $glibc" >&2
    exit 1
fi

cd "$1/dist"
tar --create --gzip --owner=0 --group=0 --file "$name.tar.gz" "$name"
sha256sum "$name.tar.gz" >"$name.tar.gz.sha256"
echo "$PWD/$name.tar.gz"
