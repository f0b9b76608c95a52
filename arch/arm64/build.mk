# libbpf's name for this machine, Debian's, and the compilers'.
BPF_ARCH := arm64
DEBIAN_ARCH := arm64
TRIPLE := aarch64-linux-gnu

# As on x86-64, so that names hash and sort alike in a store or a fleet that both write.
MACHINE_FLAGS := -fsigned-char
