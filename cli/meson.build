cli_sources = files(
  'report.c',
  'dump.c',
  'export.c',
  'filter-options.c',
  'history.c',
  'info.c',
  'input.c',
  'cli.c',
  'client.c',
  'password-agent.c',
  'remote.c',
  'status.c',
  'main.c',
  'view.c',
  'progress.c',
)
cli_deps = [
  collector_dep,
  gio_dep,
  import_dep,
  report_dep,
]
