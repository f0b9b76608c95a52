#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process. It runs the commands that guest.py sends.
#
# A serial port is too slow for bulk under emulation, so it carries only sizes. The bytes pass
# through a raw disk, whose cache the kernel drops each time that it is closed.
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

# Disks appear in no fixed order, so each gets a link by its serial number.
until [ "$(find /dev -name 'nvme*n1' | wc -l)" -ge "${disks:?}" ]; do sleep 0.05; done
for disk in /sys/block/nvme*n1; do
	read -r serial <"$disk/device/serial"
	ln -s "${disk##*/}" "/dev/$serial"
done

exec 3<>/dev/ttyS1
stty raw -echo <&3
echo ready >&3
while read -r script_size input_size <&3; do
	rm -f /run/guest.*
	head -c "$((script_size + input_size))" /dev/mailbox >/run/guest.request
	head -c "$script_size" /run/guest.request >/run/guest.script
	tail -c "$input_size" /run/guest.request |
		sh -e /run/guest.script >/run/guest.out 2>/run/guest.err 3<&-
	status=$?
	cp /run/guest.out /run/guest.reply
	output_size=$(stat -c %s /run/guest.reply)
	cat /run/guest.err >>/run/guest.reply
	dd if=/run/guest.reply of=/dev/mailbox bs=1M conv=fsync 2>/dev/null
	echo "$status $output_size $(stat -c %s /run/guest.reply)" >&3
done
