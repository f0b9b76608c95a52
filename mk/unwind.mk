# Zydis decodes the machine code that has no unwind information. Debian gives it no pkg-config file.

DAEMON_LIBS += -lZydis
