symbolizer_sources = files(
  'name.c',
  'replies.c',
  'worker-process.c',
  'worker.c',
)
symbolizer_deps = [
  capture_dep,
]

symbolizer_lib = static_library('symbolizer', symbolizer_sources, dependencies: symbolizer_deps)
symbolizer_dep = declare_dependency(link_with: symbolizer_lib, dependencies: symbolizer_deps)

# What parses profiled programs' files is linked into tacho-worker and nothing else.
worker_sources = files(
  'arch-x86-scan.c',
  'arch-x86.c',
  'cfi.c',
  'debug-files.c',
  'demangle.c',
  'dwarf-md5.c',
  'dwarf-names.c',
  'dwarf-scopes.c',
  'dwarf-split.c',
  'dwarf-view.c',
  'elf-file.c',
  'elf-section.c',
  'fde-index.c',
  'go-file.c',
  'go-stacks.c',
  'go-table.c',
  'jit-code.c',
  'jit-parser.c',
  'jit.c',
  'libunwind-step.c',
  'module.c',
  'namer.c',
  'no-tables.c',
  'plt.c',
  'range-index.c',
  'root-path.c',
  'rules.c',
  'sandbox.c',
  'server.c',
  'space.c',
  'symbols.c',
  'unwinder.c',
  'walk.c',
)

# Debian keeps libiberty's headers in a folder of their own, and Red Hat does not.
demangle_header = cc.has_header('libiberty/demangle.h') ? 'libiberty/demangle.h' : 'demangle.h'
config.set('TACHO_DEMANGLE_HEADER', '<@0@>'.format(demangle_header))

worker_deps = [
  symbolizer_dep,
  dependency('libdw'),
  dependency('libelf'),
  dependency('libdeflate'),
  dependency('liblzma'),
  dependency('libseccomp'),
  dependency('libunwind-generic'),
  cc.find_library('iberty', has_headers: demangle_header),
  cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h'),
  zstd_dep,
  zlib_dep,
]

# With this folder on the search path, <demangle.h> would be our own.
worker_lib = static_library('worker', worker_sources,
  dependencies: worker_deps,
  implicit_include_directories: false,
)
worker_dep = declare_dependency(link_with: worker_lib, dependencies: worker_deps)
