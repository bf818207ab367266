# The collector has this file only in a build with BPF.
btf_dep = declare_dependency(sources: files('../collector/loader/btf-offsets.c'), dependencies: base_dep)

# Each name is built from unit/test-NAME.c. test_unit.py finds the programs and runs their cases.
unit_tests = {
  'base': [base_dep],
  'btf': [btf_dep],
  'kernel-names': [collector_dep],
  'lookahead': [collector_dep],
  'order': [collector_dep],
  'perf-decode': [collector_dep],
  'pool': [collector_dep],
  'quota': [collector_dep],
  'ring': [base_dep, threads_dep],
  'ring-losses': [collector_dep],
  'ring-sizes': [collector_dep],
  'sampler': [collector_dep],
  'jit': [worker_dep],
  'capture': [capture_dep],
  'timestamp': [base_dep],
  'replies': [collector_dep],
  'sandbox': [worker_dep],
  'scan': [worker_dep],
  'daemon': [daemon_dep],
  'tracker': [collector_dep],
  'worker': [collector_dep, worker_dep],
}

foreach name, deps : unit_tests
  test(name, executable('test-' + name, 'unit/test-' + name + '.c', dependencies: deps))
endforeach

# A program looks for the worker beside itself.
custom_target(
  input: tacho_worker,
  output: 'tacho-worker',
  command: ['ln', '-srf', '@INPUT@', '@OUTPUT@'],
  build_by_default: true,
)

executable('name-addresses', 'helpers/name-addresses.c', dependencies: [collector_dep, worker_dep])

executable('script-capture', 'helpers/script-capture.c', dependencies: capture_dep)
executable('varied-capture', 'bench/varied-capture.c', dependencies: capture_dep)
libsysprof_dep = dependency('sysprof-4', required: false, include_type: 'system')
if libsysprof_dep.found()
  executable('read-syscap', 'helpers/read-syscap.c', dependencies: libsysprof_dep)
endif
subdir('fuzz')
executable('bench-replay', 'bench/replay.c', dependencies: collector_dep)
executable('bench-order', 'bench/order.c', dependencies: base_dep)

executable('deep', 'bench/deep.c')
executable('pauses', 'bench/pauses.c')
executable('usage', 'bench/usage.c')

executable('unwind-twice', 'helpers/unwind-twice.c', dependencies: collector_dep)
