#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process. It sets the machine up, and becomes the agent that guest.py talks to.
export PATH=/usr/sbin:/usr/bin:/sbin:/bin:/busybox
/bin/busybox mkdir -p /busybox /proc /sys /dev /run /tmp /var/lib
/bin/busybox --install -s /busybox
chmod 1777 /tmp
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t cgroup2 cgroup2 /sys/fs/cgroup
ip link set lo up
hostname guest

for module in /etc/modules/*.ko; do
	[ ! -e "$module" ] || insmod "$module"
done

# Disks appear in no fixed order, so each gets a link by its serial number.
until [ "$(find /dev -name 'nvme*n1' | wc -l)" -ge "${disks:?}" ]; do sleep 0.05; done
for disk in /sys/block/nvme*n1; do
	read -r serial <"$disk/device/serial"
	ln -s "${disk##*/}" "/dev/$serial"
done

exec 3<>"/dev/${control:?}"
stty raw -echo <&3
exec /bin/guest_agent <&3 >&3 3<&-
