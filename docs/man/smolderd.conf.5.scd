smolderd.conf(5)

# NAME

smolderd.conf - settings of the Smolder profiler's daemon

# SYNOPSIS

_/etc/smolder/smolderd.conf_

# DESCRIPTION

The file is UTF-8, with one _key_ *=* _value_ on each line and no sections. A
comment starts with *#* or *;*, at the start of a line or after a space. Quotes
around a value are dropped. An unknown key or a bad value stops the daemon, with
a message that names its line.

Durations are written *90s*, *15m*, *48h* or *30d*; sizes *500M* or *2G*;
switches *yes* or *no*. A relative path starts from the daemon's working folder,
not from the file's.

Each key is also a flag of *smolderd*(8), and flags win. Of a key that takes one
value, the last counts. Flags for a repeatable key replace the file's list,
except that labels are merged by name, and rules follow those of the file.

# SAMPLING

*frequency* = _HZ_ (49)
	Samples a second on each CPU, 1 to 999.

*bucket* = _DURATION_ (10s)
	How often samples are stored: whole seconds that divide a minute.

*cgroup* = _DIR_
	Profile only this cgroup v2 subtree. Repeatable. It must exist at the start.
	If it is later removed and made again, as when systemd restarts a service,
	the new one is profiled within a second.

*pid* = _PID_
	Profile only this process and its descendants. Repeatable. Both this and
	*cgroup* filter in the kernel: nothing else is sampled, opened or read.

*no-offcpu* = _SWITCH_
	Sample on-CPU time only. Parked goroutines and tasks are not read either.

*no-remote* = _SWITCH_
	Neither time calls to peers nor count the requests that are served.

*preload-runtimes* = _SWITCH_
	Load the readers of Ruby, PHP, .NET, Perl and Erlang at the start. Otherwise
	they are loaded when one of those first runs, and its stacks are native for
	a second or two.

*no-collect* = _SWITCH_
	Serve and import only. Needs no privilege.

# LABELS AND NAMES

*label* = _KEY_=_VALUE_
	Put this label on all that is collected. Repeatable. *host* is the host's
	name unless it is set here; an empty value removes a label.

*label-from-env* = _KEY_=_VARIABLE_
	Label each process with that variable's value. Repeatable. Without it no
	process's environment is read.

*sample-label* = _KEY_
	Label each sample with the value that its goroutine or thread has for this
	key, in Go's pprof labels or in OpenTelemetry's thread context. Repeatable,
	for up to 8 keys. Without it no label is read from a process's memory.

*service-rule* = _SERVICE_:_FIELD_=_PATTERN_
	Give matching processes this *service* label, in which *$1* to *$9* stand
	for the pattern's groups. _FIELD_ is *exe*, *comm*, *cgroup* or *service*.
	_PATTERN_ is a PCRE2 regular expression that must match all of the field,
	or for *exe* its last part. Repeatable; the first rule that matches wins.

*exclude* = _FIELD_=_PATTERN_
	A rule that leaves matching processes out of the store. Repeatable.

*own-code* = _PATTERN_
	Functions whose name, source file or module holds a match for this
	regular expression are a service's own code, whatever Smolder would
	guess. It applies to stored profiles too. Repeatable.

*library-code* = _PATTERN_
	The opposite. Of these two settings, the first that matches wins.
	Repeatable.

*source-url* = [_FOLDER_=]_URL_
	Links each line of a function to a code host. In _URL_, *{path}*,
	*{line}*, *{service}* and *{release}* are filled in. With _FOLDER_, it
	is for the files whose path holds that folder, and *{path}* is the rest
	of the path. Without, it is for all own code. The first that fits wins.
	Repeatable.

*debug-dir* = _DIR_
	Look for debug files here as well as in _/usr/lib/debug_. Repeatable.

*debuginfod* = _URL_
	Fetch debug files from this server, which learns the build ids of what
	runs here. Repeatable.

*unwind-budget* = _SIZE_
	Memory for unwind tables. *smolder status* shows the budget and its use.

*symbol-budget* = _SIZE_
	Memory for symbol tables, likewise.

# STORE

*db* = _FILE_ (/var/lib/smolder/smolder.db)
	The store. It is made if missing, with its folder. A second daemon on it is
	refused.

*user* = _NAME_ (the owner of the store's folder)
	Whom the server's process runs as, when started by root. A name or a
	number. It keeps no capability, even as root.

*retention* = _DURATION_ (30d)
	How long profiles and captures are kept.

*max-size* = _SIZE_ (2G)
	The most that the store may take, with its write-ahead log.

*release-warmup* = _DURATION_ (5m)
	How much of a release's start its automatic verdict leaves out.

# ACCESS

With no token file, a connection is admitted by the local user who owns its
other end. Root, the server's own user, whoever started it through *sudo*(8)
and members of the group *smolder* may read and write. Members of *adm*,
*wheel* and *sudo* may read. With a token file, everyone needs a token except
those whom *allow-user* or *allow-reader* names.

*listen* = _HOST_:_PORT_ (127.0.0.1:7451)
	Where to serve. An IPv6 address goes in brackets, port 0 picks a free one,
	and *none* serves nothing. Beyond loopback it needs a token, or *no-auth*.

*allow-user* = _USER_
	This user of the host may read and write with no token. It is a name, a
	number, or *@*_GROUP_ for a group's members. Repeatable.

*allow-reader* = _USER_
	Likewise, but may only read. Repeatable.

*token-file* = _FILE_
	Tokens that may read and write, one on each line. A request carries one as
	a Bearer token or as a Basic password.

*read-token-file* = _FILE_
	Tokens that may only read. With this file alone, nobody may write.

*no-auth* = _SWITCH_
	Let everyone who can reach the port read and write, on loopback or beyond.

*tls-cert* = _FILE_
	Serve HTTPS (TLS 1.2 or later) with this PEM certificate chain.

*tls-key* = _FILE_
	The certificate's PEM key, with no passphrase.

*allow-host* = _NAME_
	Answer to this Host header as well as to loopback's names. Repeatable.
	Beyond loopback any Host is taken unless this is set.

*cors-origin* = _ORIGIN_
	Let pages of this origin call the API. Repeatable. An asterisk lets any
	page read but not write, and needs either *no-auth*, or tokens with no
	*allow-user* or *allow-reader*.

# PUSHES AND SCRAPES

*scrape* = _SERVICE_=_ADDRESS_
	Fetch a Go program's profile from this address, and store it under that
	service. _ADDRESS_ is _HOST_:_PORT_ or a URL; with no path, it is
	/debug/pprof/heap. _SERVICE_ may have labels, as in shop{env=prod}.
	Repeatable.

*scrape-interval* = _DURATION_ (15s)
	How often each address is fetched.

*pushed-cpu* = auto|apart|together (auto)
	With *auto*, CPU and wall time that is pushed by a process which may also
	be sampled goes to the kinds pushed_cpu and pushed_wall, so that it is not
	counted twice. *apart* always does that, and *together* never does.

# FLEET

*ship-to* = _URL_
	Also send buckets and rollups to the ClickHouse at this HTTP or HTTPS
	address, and make its tables if they are missing.

*ship-interval* = _DURATION_ (0)
	Gather buckets for this long before sending them. At 0 each goes as it
	closes.

*ship-retention* = _DURATION_ (30d)
	How long the fleet keeps what this host sends.

*fleet* = _URL_
	Answer queries from this ClickHouse, over all hosts that ship to it.

*fleet-max-stacks* = _N_ (100000)
	The most stacks that one read takes from ClickHouse. Past it the lighter
	ones are sampled, and totals stay exact.

*clickhouse-credentials* = _FILE_
	Its first line is _USER_:_PASSWORD_. It is read before privileges are
	dropped.

*clickhouse-ca* = _FILE_
	Trust these PEM certificates in place of the system's. The daemon's user
	must be able to read it.

*clickhouse-database* = _NAME_ (smolder)
	The database that holds the tables.

*clickhouse-cluster* = _NAME_
	Spread the tables over the shards of this cluster.

*clickhouse-node* = _URL_
	Each server of a cluster that has no Keeper or ZooKeeper, so that tables
	can be made and expired on all of them. Repeatable.

# LIMITS

*max-connections* = _N_ (128)
	Past this many, the client with the most connections loses its idlest.

*client-timeout* = _DURATION_ (30s)
	How long a client may stay idle, or take over a request's headers. A body
	or a reply earns another second for each 64 KiB.

*max-queries* = _N_ (2)
	Queries that run at once. Others wait, and clients take turns.

*query-timeout* = _DURATION_ (60s)
	How long a query may wait for its turn, and then how long it may run.

*query-memory* = _SIZE_ (512M)
	Memory for one query.

*import-memory* = _SIZE_ (1G)
	Memory for one import, beyond its body. Imports run one at a time.

*verbose* = _SWITCH_
	Log each request and each bucket.

# EXAMPLE

```
label = region=eu-west
exclude = exe=ssh-agent|gpg-agent
service-rule = shop-$1:exe=/opt/shop/([a-z]+)/bin/.*

listen = 0.0.0.0:7451
read-token-file = /etc/smolder/read-tokens
tls-cert = /etc/smolder/cert.pem
tls-key = /etc/smolder/key.pem
```

# SEE ALSO

*smolderd*(8), *smolder*(1)
