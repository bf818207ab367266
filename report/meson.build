report_sources = files(
)
report_deps = [
  capture_dep,
]

report_lib = static_library('report', report_sources, dependencies: report_deps)
report_dep = declare_dependency(link_with: report_lib, dependencies: report_deps)
