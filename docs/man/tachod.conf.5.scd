tachod.conf(5)

# NAME

tachod.conf - settings of tachod

# SYNOPSIS

_/etc/tacho/tachod.conf_

# DESCRIPTION

Each line is _KEY_=_VALUE_, a section heading or empty. *#* and *;* start a
comment. A key that is left out or has an empty value has its default, and the
file may be absent.

Sizes take the suffixes K, M and G, in powers of 1024. Durations need a unit, as
in _30s_, _10min_, _24h_ or _14d_. A limit of size or time may be _infinity_,
which for *MaxAge* is 100 years, and for *MaxDuration* and *KeepFinished* 49
days.

*systemctl reload sysprof* applies a change. If a line is wrong it is named, and
the old settings stay; *tachod* does not start with a wrong line.
*tachod --check-config* tests the file.

# [HISTORY]

*Enabled*=yes
	Whether to record a history.

*Directory*=/var/lib/tacho
	Where the history is kept. Another folder must be writable by the user
	_tacho_, and needs *ReadWritePaths=* in a drop-in for _sysprof.service_.

*Cgroup*=
	Record only this cgroup and those below it, such as _/system.slice_. Empty
	means the whole machine.

*Frequency*=19
	Samples a second on each busy CPU, from 1 to 1000.

*Waits*=no
	Also keep the time that threads wait, for *--time wall* and *--time wait*.

*MaxSize*=1G
	The oldest history is deleted to stay within this size.

*MaxAge*=14d
	Older history is deleted. After a start or a step of the clock, the new
	time counts only once an hour has been recorded by it.

*MaxUserShare*=75%
	The part of *MaxSize* that one user's stacks may take if they cost over 128
	bytes a sample; ordinary ones cost 20 to 30, and are never cut. Past it her
	samples keep their time but lose their callers, and reports say so. _100%_
	sets no limit.

*KeepFree*=auto
	With less free space on its disk, the history stops growing. It is a size,
	or a part of the disk such as _10%_. _auto_ is a tenth of the disk, up to 2G.

# [LIMITS]

These bound the recordings that callers ask for.

*RecordingsPerUser*=4
	How many one user may have at a time, from 1 to 32.

*MaxFrequency*=10000
	The most samples a second.

*MaxDuration*=24h
	How long one may run.

*MaxRecordingSize*=256M
	How large one may grow.

*KeepFinished*=10min
	How long a finished one waits to be saved.

# EXAMPLE

Keep two months of the system's services:

```
[History]
Cgroup=/system.slice
MaxSize=4G
MaxAge=60d
```

# SEE ALSO

*tachod*(8), *tacho*(1)
