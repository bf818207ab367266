daemon_sources = files(
  'cost.c',
  'settings.c',
  'systemd.c',
  'bus/call.c',
  'bus/caller-fd.c',
  'bus/caller.c',
  'bus/profiler-methods.c',
  'bus/query.c',
  'bus/recording-methods.c',
  'bus/reply.c',
  'bus/request.c',
  'bus/segment-methods.c',
  'bus/service.c',
  'bus/vardict.c',
  'history/filtered-copy.c',
  'history/history.c',
  'history/keeper.c',
  'history/retention.c',
  'history/segment.c',
  'jobs/job.c',
  'jobs/jobs.c',
)
daemon_deps = [
  collector_dep,
  dependency('libsystemd'),
  gio_dep,
  report_dep,
]

# The daemon serves the XML that is installed, built in as one string.
interfaces_xml = import('fs').read('../data/org.tacho.Profiler1.xml')
interfaces = configuration_data()
interfaces.set_quoted('TACHO_INTERFACES_XML', interfaces_xml.replace('\n', ' '))
configure_file(output: 'interfaces.h', configuration: interfaces)

daemon_lib = static_library('daemon', daemon_sources, dependencies: daemon_deps)
daemon_dep = declare_dependency(link_with: daemon_lib, dependencies: daemon_deps)
