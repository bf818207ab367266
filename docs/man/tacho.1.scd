tacho(1)

# NAME

tacho - sampling CPU profiler with whole, named stacks

# SYNOPSIS

*tacho* [*--session*] _VERB_ [_OPTION_...]

*tacho record* [_OPTION_...] *--* _COMMAND_...

*tacho report* [_CAPTURE_...] [_FILTER_...]

# DESCRIPTION

*tacho* shows what a command, running processes, a systemd unit or the whole
machine spend their CPU time on, and with *--wall* where they wait. Programs
need neither frame pointers nor debug information.
With *tachod*(8) running it also answers that for any past moment.

A _CAPTURE_ is a file from *tacho record*, a perf.data, a pprof profile, the text
of *perf script* or a file of folded stacks; *-* is standard input. Several are
merged. With none, _capture.tacho_ is read, or the history if *--since* or
*--until* is given.

Results go to standard output, progress and warnings to standard error.

# OPTIONS

These stand before the verb.

*--session*
	Talk to the daemon on the session bus.

*--version*
	Print the version.

*-h*, *--help*
	List the verbs. After a verb, print its options and examples.

# VERBS

## record

Samples a command and its descendants, or another target, into a capture. Ctrl-C
ends the recording and leaves a good capture. An ordinary user records through
the daemon if that runs. Takes the *SAMPLING* options.

*-o*, *--output* _FILE_
	Where to save the capture; by default _capture.tacho_. An earlier capture
	becomes _FILE.old_.

*-d*, *--duration* _DURATION_
	Stop after this long, and end the command.

*--last* _DURATION_
	Keep only this much of the newest time. It is saved on SIGUSR2 and at the
	end. What SIGUSR2 saves also stays beside _FILE_, under a name with its time.

*-q*, *--quiet*
	No progress and no summary.

## report

Shows the hottest functions and the hot path on one screen. For a recording made
with *--wall* it starts with the largest waits, and sets idle ones aside unless
*--state* is given. Takes the *INPUT* and *FILTERS* options.

*--by* _WHAT_
	Group by _process_, _thread_, _comm_, _user_, _unit_, _cgroup_,
	_container_, _pod_, _host_, _library_, source _line_ or _state_. _command_
	groups by command line, or by the title that a server had at each sample.
	_tree_ lists processes below their parents, whose totals include them.

*--tree*
	Print the call tree.

*--callers* _FUNCTION_
	Print who calls that function.

*--callees* _FUNCTION_
	Print what that function calls, over all its callers.

*--wakers* _FUNCTION_
	Print who ended the waits that have that function in their stack.

*--min-percent* _P_
	Leave out branches of a tree below this share; by default 0.5.

*-n*, *--limit* _N_
	Print _N_ rows, or with 0 all.

*--wide*
	Never shorten a name.

*--json*
	Print JSON.

## top

Shows the hottest functions now, by default of the whole machine, or of your own
processes if you may not see more without a password. Takes the *SAMPLING*
options.

The keys *f*, *p*, *u*, *t*, *l* and *c* list functions, processes, units,
threads, libraries or commands. *Enter* opens a row and *Esc* goes back. */*
searches, *o* changes the order, *Space* pauses, *s* saves a capture and *q*
quits.

*--by* _WHAT_
	Start with this list, as in *report*.

*-i*, *--interval* _DURATION_
	Refresh this often; by default 1s.

*--window* _DURATION_
	Show this much of the newest time; by default 5s.

*-d*, *--duration* _DURATION_
	Quit after this long.

*-n*, *--iterations* _N_
	Quit after _N_ refreshes.

*--comm* _GLOB_, *--focus* _REGEX_, *--ignore* _REGEX_, *--frames* auto|all|language
	Show only these samples and frames, as in *report*.

*--command* _GLOB_, *--uid* _USER_,..., *--container* _NAME_, *--pod* _NAME_
	Show only these processes, as in *report*.

*--time* cpu|wait|wall, *--state* _STATE_,...
	With *--wall*, show only this time, as in *report*.

*--plain*
	Print a table at each interval, as it does without a terminal.

*--limit* _N_
	Rows of such a table, or 0 for all.

## view

Writes a flame graph with a timeline as one HTML file, and opens it in the
browser. Takes the *INPUT* and *FILTERS* options.

*-o*, *--output* _FILE_
	Where to write the page.

*--command-lines*
	Put command lines into the title and the names of main threads, with what
	looks like a secret masked. Without this, the page names only programs.

*--no-open*
	Do not start a browser.

*--source*
	Put the functions' source lines into the page, with their shares.

*--source-dir* _DIR_
	The same, and look for source files below _DIR_ first.

## history

Shows CPU use over time, of all and of each unit, and marks new builds; by
default for the history's last 24 hours. Takes the *INPUT* and *FILTERS* options.

*--interval* _DURATION_
	The time that a row covers.

*--by* _WHAT_
	Show each _unit_, _container_, _pod_, _cgroup_, _user_, _comm_, _command_ or
	_host_.

*--json*
	Print JSON.

## changes

Finds the moments when the cost of a unit changed and stayed so; by default in
the history's last 24 hours. Each finding says whether the load or the profile
changed, names the functions and any new build, and ends with the *diff* command
that shows it. Bursts, nightly jobs and daily rhythms are left out. Takes the
*INPUT* and *FILTERS* options.

*--json*
	Print JSON.

## diff

*tacho diff* [_BEFORE_ [_AFTER_]] shows which functions grew and shrank, apart
from what sampling noise explains. It compares CPU time for two commands that
ran to their end, CPUs in use for two stretches of time, and shares if a side
has no times. With one capture it compares two ranges of that, and with none two
ranges of the history. Two recordings made with *--wall* are compared in thread
time. Takes the *INPUT* and *FILTERS* options.

*--baseline-since* _TIME_, *--baseline-until* _TIME_
	The earlier range. *--since* and *--until* give the later one.

*--against* _DURATION_
	The earlier range is the later one, so long before; for example _1d_.

*--after*
	The captures before it are the earlier side, and those after it the later.
	Each is a run of the same work, and the noise between runs counts too. With
	an earlier range, the captures of a side are read as one.

*--by* _WHAT_
	Compare groups and not functions; the choices are those of *report*, except
	_line_ and _tree_.

*--fail-above* _PERCENT_
	Exit with 3 if the whole grew by more than that, and by more than noise.

*--absolute*
	Compare amounts of time, whatever was recorded.

*--shares*
	Compare each function's share of its side's total.

*--command-lines*
	Put the command line into the title, with what looks like a secret masked.
	Without this, the title names only programs.

*-f*, *--format* _NAME_
	_text_, _json_, _folded_, or a differential flame graph: _html_ or _svg_.

*-o*, *--output* _FILE_
	Write this file, whose ending tells the format.

*-n*, *--limit* _N_
	Print _N_ rows a section, or with 0 all.

*--wide*
	Never shorten a name.

*--json*
	The same as *--format json*.

## annotate

*tacho annotate* _FUNCTION_ [_CAPTURE_...] prints the function's source with each
line's share, or file:line rows where the source is absent or is not the
revision that was compiled. Takes the *INPUT* and *FILTERS* options.

*--asm*
	Show the instructions among the source lines, each with its share. They are
	read from the program's file, if that has the recorded build ID.

*--source-dir* _DIR_
	Look for source files below _DIR_ first.

*--json*
	Print JSON.

## export

Writes a profile for another tool. Takes the *INPUT* and *FILTERS* options.

*-f*, *--format* _NAME_
	_folded_, _pprof_, _speedscope_, _firefox_, _svg_, _html_, _syscap_ or
	_capture_.

*-o*, *--output* _FILE_
	Write this file, not standard output. Its ending tells the format.

*--command-lines*
	Put the command line into the title, and that of each process into a capture,
	a page or pprof's labels, with what looks like a secret masked. Without this,
	an export names only programs.

## push

*tacho push* [_CAPTURE_...] *--to* _URL_ sends profiles to Pyroscope or to an
OpenTelemetry receiver. With no capture and no *--until* it follows the history,
and after an outage sends what was missed; *tacho-push.service* does that with the
options in _/etc/tacho/push.conf_. Its first start goes back 50 minutes, or to
*--since*. Takes the *INPUT* and *FILTERS* options.

*--to* _URL_
	The receiver. The protocol's path is added unless the URL ends in it.

*--protocol* _pyroscope_|_otlp_
	Pyroscope's push API, which is the default, or OTLP profiles over HTTP.

*--label* _KEY_=_VALUE_
	Give every profile this label. It can be repeated.

*--tenant* _NAME_
	Send this as the header X-Scope-OrgID.

*--credentials* _FILE_
	Each line of _FILE_ is a token, _USER_:_PASSWORD_, or a whole header.

*--ca-file* _FILE_, *--cert* _FILE_, *--key* _FILE_
	Trust only these certificates; show this client certificate, with that key.

*--max-size* _SIZE_, *--max-depth* _N_
	The receiver's limits for a request, unpacked, and for a stack; by default
	1.5M and 1000.

*--interval* _DURATION_
	Look at the history this often. By default that is every 10 to 60 seconds.

*--timeout* _DURATION_
	Try again if a request takes longer; by default 30 seconds.

*--command-lines*
	Label each profile with its command line, with what looks like a secret
	masked.

## import

*tacho import* _FILE_... *-o* _CAPTURE_ saves perf.data, pprof, the text of *perf
script* or folded stacks as one small capture that holds its own names.

*-o*, *--output* _CAPTURE_
	Where to write it; *-* is standard output.

*--symfs* _DIR_, *--debug-dir* _DIR_
	As under *INPUT*.

*--no-inline*
	Skip inlined frames and source lines.

## symbolize

Adds names, inlined frames and lines to a capture, from debug files with the
recorded build IDs and from the servers in *DEBUGINFOD_URLS*.

*--debug-dir* _DIR_
	Look for programs and debug files below _DIR_ too.

*--signatures*
	Keep the parameter lists of C++ functions.

*-o*, *--output* _FILE_
	Write this file, and leave the capture as it is.

## info

Says what was recorded and how well: lost samples, where stacks end, and which
frames have no name. Takes the *INPUT* and *FILTERS* options.

*--json*
	Print JSON.

## dump

Prints every event in time order: sample, wait, wake, mmap, comm, fork, exit and
lost. Takes the *INPUT* and *FILTERS* options.

*--json*
	Print one JSON object a line.

## status

Shows the daemon's rate, losses, disk use and own cost. Where *push* follows the
history, it also shows its lag, its last error and what it gave up.

*--json*
	Print JSON.

## doctor

Says what you can profile on this machine, what limits that, and the remedy. The
exit status is 1 if you can record nothing.

*--json*
	Print JSON.

# SAMPLING

*-p*, *--pid* _PID_|_NAME_,...
	Sample running processes, with their threads and new children. A name means
	all processes that have it; for an ordinary user who has some of them, hers.

*--children*
	With *-p*, also sample the descendants that already run.

*--unit* _NAME_
	Sample a systemd unit, by its name or an alias. A user's unit is
	_user@UID/NAME_, and a container's is _CONTAINER/NAME_. An ordinary user may
	name a unit or a cgroup whose processes are all hers.

*--cgroup* _PATH_
	Sample a cgroup and those below it.

*-a*, *--all*
	Sample the whole machine.

*-F*, *--frequency* _HZ_
	Samples a second on each busy CPU; by default 999.

*-e*, *--event* _NAME_
	_cpu-clock_ (the default), _cycles_, _instructions_, _cache-misses_,
	_branch-misses_, _page-faults_ or _context-switches_.

*--sampler* _bpf_|_perf_
	Force a sampler. The default is _bpf_ where privileges allow.

*--stack-limit* _SIZE_
	The most stack to copy for a sample; by default 1M. The _perf_ sampler
	copies at most 64K.

*--unwind* _auto_|_fp_|_libunwind_
	How to walk stacks. _auto_ decides frame by frame.

*-g*, *--stacks*, *--call-graph* _dwarf_|_fp_|_lbr_
	Accepted for those who come from *perf*(1). They change nothing, since stacks
	are always recorded.

*--no-inline*
	Skip inlined frames and source lines.

*--signatures*
	Keep the parameter lists of C++ functions.

*--wall*
	Also record where threads wait, why, and who ends their waits.

*--user-only*
	Leave out time in the kernel.

*--daemon*
	Record through *tachod*(8).

# INPUT

*--history*
	Read the daemon's history.

*--symfs* _DIR_
	Find the programs of a perf.data or a pprof profile below _DIR_.

*--debug-dir* _DIR_
	Look for debug files in _DIR_ too.

# FILTERS

*--since* _TIME_, *--until* _TIME_
	Only this range. Times are spelt as for *journalctl*(1): _-5min_,
	_"1 hour ago"_, _03:10_, _yesterday_, _"2026-03-01 14:00"_. _now-5m_ and _5m_
	also mean five minutes ago. _start+2s_ counts from the start of a capture.

*--pid* _PID_,..., *--tid* _TID_,...
	Only these processes or threads.

*--comm* _GLOB_
	Only threads or processes of this name.

*--command* _GLOB_
	Only samples taken under this command line or title, such as
	_'cc1 \*parse.c\*'_. The program may lack its folder, and brackets stand for
	themselves.

*--uid* _USER_,...
	Only processes of these real users, by number or name.

*--cgroup* _PATH_
	Only this cgroup and those below it. It may be a glob.

*--pod* _NAME_
	Only this pod, as _NAME_ or _NAMESPACE/NAME_, which may be a glob, or by at
	least 8 characters of its uid.

*--unit* _NAME_, *--container* _NAME_, *--host* _GLOB_
	Only this systemd unit, container or machine. Units are named as for
	*record*, and a container by its name or the start of its id. With
	*--container*, a name means the unit in that container.

*--cpu* _LIST_
	Only these CPUs, such as _0,2-3_.

*--event* _NAME_
	The kind of sample, if there are several.

*--time* _cpu_|_wait_|_wall_
	Time on a CPU, time off it, or both. The default is _wall_ for a recording
	made with *--wall*, and _cpu_ for the history.

*--state* _STATE_,...
	Only time in these states: _running_, _cpu_ (runnable), _throttled_, _lock_,
	_disk_, _network_, _pipe_, _poll_, _sleep_, _child_, _stopped_ or _other_.

*--focus* _REGEX_, *--ignore* _REGEX_
	Only stacks with such a function, or none with one.

*--no-inline*
	Leave out inlined frames.

*--frames* _auto_|_all_|_language_
	Which native frames to show beside those of Python, PHP, Java and Node. _auto_
	hides an interpreter's own between two of the language's, and those without a
	name. _language_ gives all native time to the nearest function of the language.

# ENVIRONMENT

*COLUMNS*, *LINES*
	The size that output must fit when it does not go to a terminal.

*DEBUGINFOD_URLS*
	Servers to ask for debug files that this machine lacks. *tacho symbolize*
	asks about every file, and other verbs only about the system's.

*NO_COLOR*
	Turns colour off.

*TZ*
	The zone in which times are read and shown.

# OUTPUT FILES

A file that tacho writes is readable only by you, and no failure or signal leaves
a part of it behind. It replaces only an empty file or one of its own format, and
an earlier capture becomes _FILE.old_. Any other file is refused, as is an input,
a write-protected file, and one that another tacho is writing.

# EXIT STATUS

0 for success, 1 for a failure, 2 for wrong usage, such as two values for an
option that takes one. *diff --fail-above* gives 3 for a growth past its limit.
*record* passes on the status of its command.

# EXAMPLES

Find where a build spends its time:

```
tacho record -- make -j8
tacho report
tacho view
```

Find what a slow process waits for, and who holds it up:

```
tacho record --wall -p 812 -d 5s
tacho report
tacho report --wakers cache_get
```

Find last night's spike, and look into it:

```
tacho history --since yesterday
tacho report --since 03:10 --until 03:15 --unit postgresql
```

# SEE ALSO

*tachod*(8), *tachod.conf*(5), *perf*(1), the manual in _/usr/share/doc/tacho_
