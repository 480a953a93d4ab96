#!/bin/sh
# Debian 12 for arm64, as a tar file. Usage: debian.sh OUT.tar PACKAGE-LIST...
set -eu

# Debian's packages run arm64 programs as they are set up. Where nothing has told the kernel how, do so for this run.
if ! arch-test arm64 >/dev/null; then
    exec unshare --mount sh -ec '
        mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
        cat /usr/lib/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register
        arch-test arm64
        exec "$@"' - "$0" "$@"
fi

out=$1
shift
# The initrd only finds the root. It is made once, at the end, and by dracut: initramfs-tools takes ten times as long
# under emulation.
initrd='chroot "$1" dracut --no-hostonly --zstd --nostrip --modules "base kernel-modules rootfs-block" \
    /boot/initrd.img "$(ls "$1/lib/modules")"'
INITRD=No mmdebstrap --arch=arm64 --variant=minbase --format=tar --include="$(cat "$@" | paste -sd,)" \
    --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-include=/usr/share/doc/*/copyright' \
    --customize-hook="$initrd" \
    bookworm "$out.part"
mv "$out.part" "$out"
