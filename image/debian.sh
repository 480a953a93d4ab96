#!/bin/sh
# Debian 12 for arm64, as a tar file. Usage: debian.sh OUT.tar PACKAGE-LIST...
set -eu

# Debian's packages run arm64 programs as they are set up. Where nothing has told the kernel how, do so for this run.
if [ -z "${RUNS_ARM64-}" ]; then
    RUNS_ARM64=1 exec unshare --mount sh -ec '
        formats=/proc/sys/fs/binfmt_misc
        mountpoint -q $formats || mount -t binfmt_misc none $formats
        arch-test arm64 >/dev/null || cat /usr/lib/binfmt.d/qemu-aarch64.conf >$formats/register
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
