#!/bin/sh
# Run a command that starts arm64 programs. Where nothing has told the kernel how to, do so. Usage: with-arm64.sh COMMAND...
exec unshare --mount sh -ec '
    formats=/proc/sys/fs/binfmt_misc
    mountpoint -q $formats || mount -t binfmt_misc none $formats
    arch-test arm64 >/dev/null || cat /usr/lib/binfmt.d/qemu-aarch64.conf >$formats/register
    exec "$@"' - "$@"
