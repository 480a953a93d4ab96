#!/bin/sh
# Debian 12 for arm64, as a tar file. Usage: debian.sh OUT.tar PACKAGE-LIST...
set -eu

out=$1
shift
# The initrd only finds the root. It is made once, at the end, and by dracut: initramfs-tools takes ten times as long
# under emulation.
initrd='chroot "$1" dracut --no-hostonly --zstd --nostrip --modules "base kernel-modules rootfs-block" \
    /boot/initrd.img "$(ls "$1/lib/modules")"'
INITRD=No "$(dirname "$0")/with-arm64.sh" mmdebstrap --arch=arm64 --variant=minbase --format=tar \
    --include="$(cat "$@" | paste -sd,)" \
    --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-include=/usr/share/doc/*/copyright' \
    --customize-hook="$initrd" \
    bookworm "$out.part"
mv "$out.part" "$out"
