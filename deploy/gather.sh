#!/usr/bin/env bash
# Copies programs into the root of an image, with the shared libraries that they need here.
set -euo pipefail

if (($# < 2)); then
	echo "Usage: $0 ROOT PROGRAM..." >&2
	exit 2
fi
root=$1
shift
umask 022

for program; do
	install -D "$program" "$root/usr/bin/${program##*/}"
	libraries=$(ldd "$program")
	if [[ $libraries == *'not found'* ]]; then
		echo "$0: $program lacks a library:"$'\n'"$libraries" >&2
		exit 1
	fi
	grep -o '/\S* (0x' <<<"$libraries" | while read -r library _; do
		install -D "$library" "$root$library"
	done
done
