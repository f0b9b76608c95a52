smolderd(8)

# NAME

smolderd - always-on profiler that serves flame graphs over HTTP

# SYNOPSIS

*smolderd* [_FLAG_...]

# DESCRIPTION

*smolderd* samples the stacks of every process, on the CPU and off it, stores
them in one SQLite file, and serves a web page and a REST API over them.
*smolder*(1) is its client. It needs x86-64 or arm64 Linux 6.1 or later with BTF.

It runs as two processes. The collector holds the capabilities, and touches
neither the store nor the listening socket. The server holds no capability. If
either ends, so does the other. Inside a PID namespace it profiles that
namespace alone.

It stays in the foreground and logs to standard error, one line for each event.

# FLAGS

Each setting in *smolderd.conf*(5) is also a flag, written *--key* _VALUE_ or
*--key=*_VALUE_. A switch needs no value, and *--key=no* turns it off. Flags
win over the file. These are flags only:

*--config* _FILE_
	Read this file instead of _/etc/smolder/smolderd.conf_, which may be
	missing. _/dev/null_ gives the defaults.

*--check*
	Test the config, the tokens, the certificate, the port, the kernel, the
	privileges and the store. Print a line for each, saying what to change,
	and exit. It may run beside the daemon.

*--help*, *-h*
	List the flags.

*--version*, *-V*
	Print the version.

# SIGNALS

*SIGTERM*, *SIGINT* and *SIGHUP* make it store the open bucket and exit. To
apply a new config, token or certificate, restart it.

# EXIT STATUS

*0*
	It was told to stop, or every check passed.

*1*
	It could not start, a check failed, or one of its processes died.

*2*
	A flag or the config file is wrong.

# ENVIRONMENT

*NOTIFY_SOCKET*, *WATCHDOG_USEC*
	Set by systemd. The daemon reports that it is ready once it samples and
	serves, and feeds the watchdog while the collector reports and the store's
	writer moves.

*SUDO_UID*
	Set by *sudo*(8). While there are no tokens, this user may read and write.

# FILES

_/etc/smolder/smolderd.conf_
	The config.

_/var/lib/smolder/smolder.db_
	The store, with its _-wal_ and _-shm_ files.

# EXAMPLES

Profile the whole host, and serve the page on 127.0.0.1:7451:

	sudo smolderd --db ./smolder.db

Profile one service closely:

	sudo smolderd --db ./api.db --frequency 199 --cgroup /sys/fs/cgroup/system.slice/api.service

Browse imported files, with no privilege:

	smolderd --no-collect --db ./imports.db

# SEE ALSO

*smolder*(1), *smolderd.conf*(5)
