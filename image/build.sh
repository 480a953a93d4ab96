#!/bin/sh
# The disk image, from debian.sh's tar file and a folder of wheels. Usage: build.sh DEBIAN.tar WHEELS OUT.img
set -eu
here=$(dirname "$0")
work=$(mktemp -d "$3.XXXXXX")
trap 'rm -rf "$work"' EXIT
root=$(realpath "$work")/root
boot=$root/boot/firmware
umask 022

mkdir -p "$boot/EFI/BOOT" "$boot/loader/entries"
tar -C "$root" -xf "$1" --numeric-owner --xattrs --xattrs-include='*'
"$here/fill.sh" "$root" "$2"
cp -R --no-preserve=ownership "$here/files/debian/." "$root"

# Whatever would make two terminals alike is made at the first boot.
rm -f "$root"/etc/ssh/ssh_host_* "$root/var/lib/dbus/machine-id" "$root/var/lib/systemd/random-seed" "$root/etc/hostname"
: >"$root/etc/machine-id"
ln -sf ../run/systemd/resolve/stub-resolv.conf "$root/etc/resolv.conf"
echo 'edgeiris terminal \n \4' >"$root/etc/issue"
: >"$root/etc/motd"
mkdir -p "$root/etc/systemd/network/wired.network.d"
systemctl --quiet --root="$root" enable systemd-networkd
systemctl --quiet --root="$root" mask ctrl-alt-del.target systemd-networkd-wait-online.service \
    apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer e2scrub_reap.service

# edgeiris-init mounts these from the data partition.
mkdir -p "$root/var/lib/etc/changes" "$root/var/lib/etc/work"
mv "$root/opt/edgeiris" "$root/var/opt/"
mkdir "$root/opt/edgeiris"

BOOT_ID=$(cat /proc/sys/kernel/random/uuid)
ROOT_ID=$(cat /proc/sys/kernel/random/uuid)
export BOOT_ID ROOT_ID
cat >"$root/etc/fstab" <<END
PARTUUID=$BOOT_ID /boot/firmware vfat ro,umask=077,nofail 0 0
tmpfs /tmp tmpfs nosuid,nodev 0 0
tmpfs /media tmpfs nosuid,nodev,noexec,mode=755,size=1M 0 0
END
cp "$root/usr/lib/systemd/boot/efi/systemd-bootaa64.efi" "$boot/EFI/BOOT/BOOTAA64.EFI"
mv "$root"/boot/vmlinuz-* "$boot/vmlinuz"
mv "$root/boot/initrd.img" "$boot"
printf 'timeout 0\neditor no\nauto-firmware no\n' >"$boot/loader/loader.conf"
# A boot that fails starts again, and offers no shell.
cat >"$boot/loader/entries/edgeiris.conf" <<END
title edgeiris
linux /vmlinuz
initrd /initrd.img
options root=PARTUUID=$ROOT_ID ro init=/usr/sbin/edgeiris-init systemd.gpt_auto=0 quiet
options panic=5 rd.shell=0 rd.emergency=reboot rd.skipfsck
END

genimage --loglevel 0 --config "$here/genimage.cfg" --rootpath "$root" --tmppath "$work/tmp" --outputpath "$work/out"
mv "$work/out/edgeiris.img" "$3"
