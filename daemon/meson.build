daemon_sources = files(
  'archive.c',
  'call.c',
  'caller.c',
  'cost.c',
  'excerpt.c',
  'history.c',
  'job.c',
  'jobs.c',
  'keys.c',
  'manager.c',
  'outlet.c',
  'pid.c',
  'profiler-methods.c',
  'query.c',
  'recording-methods.c',
  'reply.c',
  'request.c',
  'retention.c',
  'segment.c',
  'service.c',
  'settings.c',
)
daemon_deps = [
  collector_dep,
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
