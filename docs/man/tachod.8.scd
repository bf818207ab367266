tachod(8)

# NAME

tachod - keep a history of CPU use, and record profiles for other users

# SYNOPSIS

*tachod* [_OPTION_...]

*systemctl enable --now sysprof*

# DESCRIPTION

*tachod* is the service behind *tacho*(1). It samples the whole machine at a low
rate into a history of bounded size and age, and it makes recordings for callers
on D-Bus, so that they need no privileges of their own.

It normally runs as _sysprof.service_, as the user _tacho_. Enabling the unit
keeps the history from boot on, and lets the bus start it for a caller. No
caller can start it while it is disabled.

# OPTIONS

*--session*
	Serve the session bus instead of the system bus. There is then no history
	unless *--history-dir*, *--history-cgroup* or *Enabled=yes* in the file of
	*--config* asks for one.

*--history-dir* _DIR_
	Keep the history in _DIR_.

*--history-cgroup* _PATH_
	Keep the history of this cgroup and those below it, not of the whole
	machine.

*--config* _FILE_
	Read the settings from _FILE_; see *tachod.conf*(5).

*--check-config*
	Print the settings that would apply, and exit.

*--version*
	Print the version.

*-h*, *--help*
	Print the options.

# D-BUS

The name and the interface are _org.tacho.Profiler1_, at _/org/tacho/Profiler1_.
This prints the folded stacks of two seconds of process 812:

```
busctl call org.tacho.Profiler1 /org/tacho/Profiler1 \\
    org.tacho.Profiler1 Profile 'a{sv}' 2 \\
    pids au 1 812 duration-ms u 2000
```

_/usr/share/doc/tacho/reference/dbus.md_ describes every member.

# AUTHORIZATION

Users may profile their own processes and read the history of them, apart from
setuid and non-dumpable ones, and without kernel addresses. For anything else
*tachod* asks *polkit*(8), where by default these actions need an administrator:

_org.tacho.profile-any_
	Record any process, unit or cgroup, or the whole machine.

_org.tacho.read-any-history_
	Read the whole history.

The files of profiled programs are parsed only in _tacho-worker_ processes,
which have no capabilities and run under a seccomp filter. Each user has her own.

# SIGNALS

*SIGHUP*
	Reload the settings. If a line is wrong, the journal names it and the old
	settings stay.

*SIGTERM*, *SIGINT*
	Finish open recordings and the history, then exit.

# EXIT STATUS

0 after an orderly end, 1 after a failure, 2 for a wrong option or setting.

# FILES

_/etc/tacho/tachod.conf_
	The settings.

_/var/lib/tacho_
	The history. Purging the package deletes it.

# SEE ALSO

*tacho*(1), *tachod.conf*(5), *busctl*(1), *polkit*(8),
_/usr/share/doc/tacho/using/service.md_,
_/usr/share/doc/tacho/reference/security.md_
