import_sources = files(
)
import_deps = [
  collector_dep,
]

import_lib = static_library('import', import_sources, dependencies: import_deps)
import_dep = declare_dependency(link_with: import_lib, dependencies: import_deps)
