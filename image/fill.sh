#!/bin/sh
# Make a mounted root into a terminal that sets itself up at its first boot. Usage: fill.sh ROOT WHEELS
# SETUP, SIGNER and SCREEN are as for `make image`.
set -eu
root=$1
here=$(dirname "$0")
umask 022

lay() {
    tar -C "$here/files/$1" -c . | tar -C "$root" -x --no-same-owner --no-same-permissions --no-overwrite-dir --keep-directory-symlink
}

if [ -n "${SCREEN-}" ] && ! { [ -x "$root/usr/bin/cage" ] && [ -x "$root/usr/bin/chromium" ] && [ -x "$root/usr/bin/pkaction" ]; }; then
    echo "$root: the screen needs the packages cage, chromium and polkitd; install them there first" >&2
    exit 1
fi
configured=$(find "$root/etc/edgeiris" -name door.toml 2>/dev/null || true)
"${PYTHON:-python3}" "$here/../systemd/install.py" --wheels "$2" --root "$root" ${SIGNER:+--signer "$SIGNER"}
# Only a terminal with no config takes one from a stick, so the installer's example goes.
[ -n "$configured" ] || rm "$root/etc/edgeiris/door.toml"
lay terminal
mkdir -p "$root/etc/issue.d"
ln -sf /run/edgeiris.issue "$root/etc/issue.d/"
if [ -n "${SCREEN-}" ]; then
    lay screen
    systemd-sysusers --root="$root" "$root/etc/sysusers.d/edgeiris-screen.conf"
fi
if [ -n "${SETUP-}" ]; then
    boot=$root/boot/firmware
    [ -d "$boot" ] || boot=$root/boot
    (umask 077; cat "$SETUP" >"$boot/edgeiris.toml")
fi
