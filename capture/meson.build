capture_sources = files(
  'call-sites.c',
  'chunk.c',
  'copy.c',
  'decoder.c',
  'dict.c',
  'encoder.c',
  'index.c',
  'merge.c',
  'notes.c',
  'reader.c',
  'reasons.c',
  'runtimes.c',
  'source-stamp.c',
  'survey.c',
  'system-files.c',
  'task.c',
  'unit.c',
  'waits.c',
  'writer.c',
)
capture_deps = [
  base_dep,
  zlib_dep,
  zstd_dep,
]

capture_lib = static_library('capture', capture_sources, dependencies: capture_deps)
capture_dep = declare_dependency(link_with: capture_lib, dependencies: capture_deps)
