cli_sources = files(
  'report.c',
  'dump.c',
  'export.c',
  'filter-options.c',
  'info.c',
  'input.c',
  'cli.c',
  'main.c',
  'progress.c',
)
cli_deps = [
  collector_dep,
  import_dep,
  report_dep,
]
