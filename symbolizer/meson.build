symbolizer_sources = files(
)
symbolizer_deps = [
  capture_dep,
]

symbolizer_lib = static_library('symbolizer', symbolizer_sources, dependencies: symbolizer_deps)
symbolizer_dep = declare_dependency(link_with: symbolizer_lib, dependencies: symbolizer_deps)

# What parses profiled programs' files is linked into tacho-worker and nothing else.
worker_sources = files(
  'elf-file.c',
  'fde-index.c',
)
worker_deps = [
  symbolizer_dep,
  dependency('libdw'),
  dependency('libelf'),
]

worker_lib = static_library('worker', worker_sources, dependencies: worker_deps)
worker_dep = declare_dependency(link_with: worker_lib, dependencies: worker_deps)
