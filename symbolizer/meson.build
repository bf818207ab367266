symbolizer_sources = files(
)
symbolizer_deps = [
  capture_dep,
]

symbolizer_lib = static_library('symbolizer', symbolizer_sources, dependencies: symbolizer_deps)
symbolizer_dep = declare_dependency(link_with: symbolizer_lib, dependencies: symbolizer_deps)
