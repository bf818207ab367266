# `tacho status` reads the state too, and needs none of the rest.
push_state_dep = declare_dependency(
  link_with: static_library('push-state', 'state.c', dependencies: base_dep),
)

push_deps = [cli_dep, dependency('libcurl'), dependency('libdeflate'), push_state_dep]
push_lib = static_library('push',
  'answer.c',
  'credentials.c',
  'follow.c',
  'labels.c',
  'otlp.c',
  'packer.c',
  'protocol.c',
  'pyroscope.c',
  'queue.c',
  'send-all.c',
  'sender.c',
  'spool.c',
  'windows.c',
  dependencies: push_deps,
)
push_dep = declare_dependency(link_with: push_lib, dependencies: push_deps)
