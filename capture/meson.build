capture_sources = files(
)
capture_deps = [
  base_dep,
]

capture_lib = static_library('capture', capture_sources, dependencies: capture_deps)
capture_dep = declare_dependency(link_with: capture_lib, dependencies: capture_deps)
