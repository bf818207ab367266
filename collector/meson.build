collector_sources = files(
  'order.c',
  'perf-decode.c',
)
collector_deps = [
  symbolizer_dep,
]

collector_lib = static_library('collector', collector_sources, dependencies: collector_deps)
collector_dep = declare_dependency(link_with: collector_lib, dependencies: collector_deps)
