cli_sources = files(
  'cli.c',
  'main.c',
  'progress.c',
)
cli_deps = [
  collector_dep,
  import_dep,
  report_dep,
]
