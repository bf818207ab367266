# Each name is built from fuzz-NAME.c. With -Dfuzz=true it is a libFuzzer program, for tools/fuzz;
# otherwise it replays the files that it is given, for test_fuzz.py.
fuzz_common = static_library('fuzz',
  'fuzz.c',
  get_option('fuzz') ? [] : 'replay.c',
  dependencies: capture_dep,
)
fuzz_importer = declare_dependency(
  sources: 'importer.c',
  dependencies: import_dep,
  link_args: [
    '-Wl,--wrap=tacho_kernel_names_new',
    '-Wl,--wrap=tacho_name_asker_open',
    '-Wl,--wrap=tacho_open_scratch',
    '-Wl,--wrap=tacho_perf_open_local',
    '-Wl,--wrap=tacho_worker_new',
    '-Wl,--wrap=tacho_worker_process_check_program',
  ],
)
fuzz_jit = declare_dependency(sources: 'jit.c', dependencies: worker_dep)

fuzz_targets = {
  'btf': [btf_dep],
  'capture': [report_dep, zlib_dep],
  'dwarf-md5': [worker_dep],
  'elf-tables': [worker_dep],
  'folded': [fuzz_importer],
  'go-table': [worker_dep],
  'hotspot': [worker_dep],
  'machine-code': [worker_dep],
  'jitdump': [fuzz_jit],
  'language-stack': [worker_dep, declare_dependency(link_args: '-rdynamic')],
  'perf-data': [fuzz_importer],
  'perf-map': [fuzz_jit],
  'perf-script': [fuzz_importer],
  'pprof': [fuzz_importer],
  'proc-maps': [collector_dep],
  'push': [push_dep],
  'replies': [collector_dep],
  'ring': [collector_dep],
  'secrets': [base_dep],
  'settings': [daemon_dep],
  'symbol': [worker_dep],
  'task-names': [collector_dep, report_dep],
  'timestamp': [base_dep],
  'v8': [worker_dep],
}

foreach name, deps : fuzz_targets
  executable('fuzz-' + name, 'fuzz-' + name + '.c',
    link_whole: fuzz_common,
    link_args: get_option('fuzz') ? ['-fsanitize=fuzzer'] : [],
    dependencies: [deps, capture_dep],
  )
endforeach
