#!/usr/bin/env bash
# Makes the release tarball for the host $2, such as aarch64-linux or x86_64-linux-musl, and its checksum, in
# $1/dist, an absolute path. The glibc builds are linked against an old one, so that they load on any Linux that
# still runs a supported server.
set -euo pipefail

glibc=2.17
name="sluice-$(cargo pkgid | sed 's/.*[#@]//')-$2"
folder="$1/dist/$name"
if [[ $2 == *-musl ]]; then
    target="${2%%-*}-unknown-linux-musl" suffix=
    # A library must use the server's C library, and not a copy of its own.
    export RUSTFLAGS='-C target-feature=-crt-static'
else
    target="${2%%-*}-unknown-linux-gnu" suffix=".$glibc"
fi

[ -d "$(rustc --print sysroot)/lib/rustlib/$target" ] || rustup target add "$target"
# From a folder that Zig is not under, or it gives bindgen relative paths to its headers.
(cd src && cargo zigbuild --locked --release --features loader --target "$target$suffix" --target-dir "$1")
rm -rf "$folder"
mkdir -p "$folder"
cp -r "$1/$target/release/"{libsluice.so,sluice-load,sluice-check} LICENSE README.md CHANGELOG.md adapters docs docs/sluice.conf "$folder"

newest=$(readelf --version-info "$folder/libsluice.so" | sed -n 's/.*GLIBC_\([0-9.]*\).*/\1/p' | cat - <(echo $glibc) | sort -V | tail -n 1)
if [ "$newest" != $glibc ]; then
    echo "the library needs glibc $newest, not $glibc" >&2
    exit 1
fi

cd "$1/dist"
tar --create --gzip --owner=0 --group=0 --file "$name.tar.gz" "$name"
sha256sum "$name.tar.gz" >"$name.tar.gz.sha256"
echo "$PWD/$name.tar.gz"
