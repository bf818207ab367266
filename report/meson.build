report_sources = files(
  'rows.c',
  'annotate.c',
  'diff-files.c',
  'diff-measure.c',
  'counts.c',
  'diff-report.c',
  'lines.c',
  'source.c',
  'grid.c',
  'groups.c',
  'hot-path.c',
  'lookup.c',
  'report-json.c',
  'report-text.c',
  'dump.c',
  'info-json.c',
  'info-text.c',
  'json.c',
  'layout.c',
  'quality.c',
  'remedy.c',
  'summary.c',
  'warnings.c',
  'diff.c',
  'file-kinds.c',
  'filter.c',
  'folded.c',
  'formats.c',
  'frames.c',
  'kind.c',
  'output.c',
  'profile.c',
  'timeline.c',
  'tree.c',
)
report_deps = [
  capture_dep,
  math_dep,
]

sysprof_dep = dependency('sysprof-capture-4', required: get_option('syscap'), include_type: 'system')
config.set('HAVE_SYSPROF', sysprof_dep.found())
report_deps += [sysprof_dep, zlib_dep]
report_sources += page_assets
report_sources += files(
  'firefox.c',
  'flame.c',
  'gzip.c',
  'html.c',
  'page-fit.c',
  'pprof.c',
  'speedscope.c',
  'string-table.c',
  'svg.c',
  'syscap.c',
  'threads.c',
)

report_lib = static_library('report', report_sources, dependencies: report_deps)
report_dep = declare_dependency(link_with: report_lib, dependencies: report_deps)
