collector_sources = files(
  'cgroup.c',
  'channel.c',
  'describe.c',
  'errand.c',
  'held-file.c',
  'labels.c',
  'lane.c',
  'lanes.c',
  'lookahead.c',
  'maps.c',
  'open-mapped.c',
  'outbox.c',
  'perf-map.c',
  'pins.c',
  'pipeline.c',
  'proc.c',
  'process.c',
  'quota.c',
  'recording.c',
  'runtimes.c',
  'systemd.c',
  'mirror.c',
  'survivors.c',
  'tracker.c',
  'whole-names.c',
  'window.c',
  'cpu-collector.c',
  'cpus.c',
  'doubles.c',
  'event-set.c',
  'kallsyms.c',
  'kernel-names.c',
  'order.c',
  'perf-decode.c',
  'perf-event.c',
  'record-queue.c',
  'ring-losses.c',
  'ring-sizes.c',
  'sampler.c',
  'source-sums.c',
  'sources.c',
  'cgroup-watch.c',
  'coverage.c',
  'this-kernel.c',
  'target-events.c',
)
collector_deps = [
  gio_dep,
  math_dep,
  symbolizer_dep,
  threads_dep,
]

subdir('bpf')
if have_bpf
  collector_sources += files(
    'bpf-filter.c', 'bpf-namer.c', 'bpf-object.c', 'bpf-sampler.c', 'kernel-types.c',
  )
  collector_sources += bpf_headers
  collector_deps += libbpf_dep
else
  collector_sources += files('bpf-absent.c')
endif

collector_lib = static_library('collector', collector_sources, dependencies: collector_deps)
collector_dep = declare_dependency(link_with: collector_lib, dependencies: collector_deps)
