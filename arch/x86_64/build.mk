# libbpf's name for this machine.
BPF_ARCH := x86

# Zydis decodes the machine code that has no unwind information. Debian gives it no pkg-config file.
DAEMON_LIBS += -lZydis
