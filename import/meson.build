import_sources = files(
  'folded-fractions.c',
  'folded-stack.c',
  'folded.c',
  'import.c',
  'job.c',
  'other-formats.c',
  'perf-deferred.c',
  'perf-describe.c',
  'perf-events.c',
  'perf-features.c',
  'perf-files.c',
  'perf-fit.c',
  'perf-framing.c',
  'perf-header.c',
  'perf-import.c',
  'perf-kernel.c',
  'perf-places.c',
  'perf-reorder.c',
  'perf-source.c',
  'perf-swap.c',
  'program-places.c',
  'stream.c',
  'unwrap.c',
)
import_deps = [
  collector_dep,
  math_dep,
  zlib_dep,
  gio_dep,
  zstd_dep,
]

import_lib = static_library('import', import_sources, dependencies: import_deps)
import_dep = declare_dependency(link_with: import_lib, dependencies: import_deps)
