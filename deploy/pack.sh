#!/usr/bin/env bash
# Makes a folder into an image of one layer, with no container runtime and no registry. The archive
# is in OCI's layout and has Docker's manifest too, so that every runtime loads it. The same files
# give the same digest.
set -euo pipefail

if (($# != 4)); then
	echo "Usage: $0 ROOT NAME:TAG ENTRYPOINT ARCHIVE" >&2
	exit 2
fi
root=$1 name=$2 entrypoint=$3 archive=$4
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
mkdir -p "$work/blobs/sha256"

architecture=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
oci=application/vnd.oci.image

pack() {
	tar --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner -C "$1" -c "${@:2}"
}

# Stores its input, and prints its digest.
store() {
	local digest
	digest=$(tee "$work/blob" | sha256sum | cut -d' ' -f1)
	mv "$work/blob" "$work/blobs/sha256/$digest"
	echo "$digest"
}

describe() {
	printf '"mediaType":"%s","digest":"sha256:%s","size":%s' \
		"$oci.$1" "$2" "$(stat -c %s "$work/blobs/sha256/$2")"
}

layer=$(pack "$root" . | store)
config=$(
	store <<END
{"architecture":"$architecture","os":"linux",
 "config":{"Entrypoint":["$entrypoint"],"Env":["PATH=/usr/bin"]},
 "rootfs":{"type":"layers","diff_ids":["sha256:$layer"]}}
END
)
manifest=$(
	store <<END
{"schemaVersion":2,"mediaType":"$oci.manifest.v1+json",
 "config":{$(describe config.v1+json "$config")},
 "layers":[{$(describe layer.v1.tar "$layer")}]}
END
)
cat >"$work/index.json" <<END
{"schemaVersion":2,"manifests":[{$(describe manifest.v1+json "$manifest"),
 "annotations":{"io.containerd.image.name":"$name","org.opencontainers.image.ref.name":"$name"}}]}
END
cat >"$work/manifest.json" <<END
[{"Config":"blobs/sha256/$config","RepoTags":["$name"],"Layers":["blobs/sha256/$layer"]}]
END
echo '{"imageLayoutVersion":"1.0.0"}' >"$work/oci-layout"
pack "$work" blobs index.json manifest.json oci-layout >"$archive"
