base_lib = static_library('base',
  'bus.c',
  'clock.c',
  'error.c',
  'io.c',
  'map.c',
  'ring.c',
  'text.c',
  'timestamp.c',
  'units.c',
  include_directories: top_inc,
  dependencies: glib_dep,
)
base_dep = declare_dependency(
  link_with: base_lib,
  include_directories: top_inc,
  dependencies: glib_dep,
)
