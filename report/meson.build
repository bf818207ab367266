report_sources = files(
  'census.c',
  'diff-files.c',
  'diff-functions.c',
  'diff-measure.c',
  'diff.c',
  'file-labels.c',
  'filter.c',
  'find-function.c',
  'frames.c',
  'groups.c',
  'idle.c',
  'kind.c',
  'lines.c',
  'namesakes.c',
  'origin.c',
  'profile.c',
  'quality.c',
  'remedy.c',
  'rows.c',
  'runtime-warnings.c',
  'runtime-work.c',
  'scarcity.c',
  'shown-stacks.c',
  'timeline.c',
  'tree.c',
  'wait-frames.c',
  'walk.c',
  'warnings.c',
  'formats/counts.c',
  'formats/folded.c',
  'formats/formats.c',
  'output/file-kinds.c',
  'output/grid.c',
  'output/json.c',
  'output/output.c',
  'output/terminal-text.c',
  'views/annotate.c',
  'views/diff-report.c',
  'views/dump.c',
  'views/hot-path.c',
  'views/info-json.c',
  'views/info-text.c',
  'views/report-json.c',
  'views/report-text.c',
  'views/source-file.c',
  'views/summary.c',
)
report_deps = [
  capture_dep,
  math_dep,
]

sysprof_dep = dependency('sysprof-capture-4', required: get_option('syscap'), include_type: 'system')
config.set('HAVE_SYSPROF', sysprof_dep.found())
report_deps += [sysprof_dep, gio_dep]
report_sources += page_assets
report_sources += files(
  'spread.c',
  'threads.c',
  'formats/firefox.c',
  'formats/flame.c',
  'formats/html-fit.c',
  'formats/html.c',
  'formats/pprof.c',
  'formats/speedscope.c',
  'formats/svg.c',
  'formats/syscap.c',
  'output/string-table.c',
)

report_lib = static_library('report', report_sources, dependencies: report_deps)
report_dep = declare_dependency(link_with: report_lib, dependencies: report_deps)
