# libbpf's name for this machine, Debian's, and the compilers'.
BPF_ARCH := x86
DEBIAN_ARCH := amd64
TRIPLE := x86_64-linux-gnu

# Zydis decodes the machine code that has no unwind information. Debian gives it no pkg-config file.
MACHINE_LIBS := -lZydis
