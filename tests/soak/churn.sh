#!/bin/sh
# Starts short processes for ever, and among them executables that were never seen before.
# Usage: churn.sh SCRATCH_FOLDER
set -eu
round=0
while :; do
	round=$((round + 1))
	fresh="$1/tool-$((round % 400))"
	cp /usr/bin/gzip "$fresh"
	echo "$round" >>"$fresh"
	"$fresh" -c /bin/sh >/dev/null
	rm "$fresh"
	find /usr/bin -name 'a*' | sort | sha256sum >/dev/null
	sleep 0.25
done
