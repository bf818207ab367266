collector_sources = files(
  'bpf-absent.c',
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
  'ring-sizes.c',
  'sampler.c',
  'sources.c',
)
collector_deps = [
  symbolizer_dep,
  threads_dep,
]

collector_lib = static_library('collector', collector_sources, dependencies: collector_deps)
collector_dep = declare_dependency(link_with: collector_lib, dependencies: collector_deps)
