symbolizer_sources = files(
  'protocol/clone-suffix.c',
  'protocol/name.c',
  'protocol/processor.c',
  'protocol/user-state.c',
)
symbolizer_deps = [
  capture_dep,
]

symbolizer_lib = static_library('symbolizer', symbolizer_sources, dependencies: symbolizer_deps)
symbolizer_dep = declare_dependency(link_with: symbolizer_lib, dependencies: symbolizer_deps)

# What parses profiled programs' files is linked into tacho-worker and nothing else.
worker_sources = files(
  'listing.c',
  'sandbox.c',
  'server.c',
  'arch/arch.c',
  'arch/plt.c',
  'arch/scan-rule.c',
  'arch/scan.c',
  'arch/arm64/amend.c',
  'arch/arm64/arch.c',
  'arch/arm64/decode.c',
  'arch/arm64/execute.c',
  'arch/arm64/format.c',
  'arch/arm64/plt.c',
  'arch/arm64/scan.c',
  'arch/x86/arch.c',
  'arch/x86/format.c',
  'arch/x86/plt.c',
  'arch/x86/scan.c',
  'elf/debug-files.c',
  'elf/elf-file.c',
  'elf/elf-section.c',
  'elf/exports.c',
  'elf/fde-index.c',
  'elf/range-index.c',
  'elf/root-path.c',
  'names/bare-code.c',
  'names/demangle-llvm.c',
  'names/demangle.c',
  'names/dwarf-calls.c',
  'names/dwarf-md5.c',
  'names/dwarf-names.c',
  'names/dwarf-scopes.c',
  'names/dwarf-split.c',
  'names/dwarf-view.c',
  'names/languages.c',
  'names/namer.c',
  'names/shared-code.c',
  'names/symbols.c',
  'runtimes/go/file.c',
  'runtimes/go/runtime.c',
  'runtimes/go/step.c',
  'runtimes/go/table.c',
  'runtimes/hotspot/arm64-follow.c',
  'runtimes/hotspot/arm64-step.c',
  'runtimes/hotspot/blobs.c',
  'runtimes/hotspot/layout.c',
  'runtimes/hotspot/methods.c',
  'runtimes/hotspot/runtime.c',
  'runtimes/hotspot/step.c',
  'runtimes/hotspot/tally.c',
  'runtimes/hotspot/threads.c',
  'runtimes/hotspot/x86-step.c',
  'runtimes/interpreter.c',
  'runtimes/jit-files/jit-code.c',
  'runtimes/jit-files/jit-parser.c',
  'runtimes/jit-files/jit.c',
  'runtimes/language-stack.c',
  'runtimes/php/runtime.c',
  'runtimes/php/step.c',
  'runtimes/python/lines.c',
  'runtimes/python/runtime.c',
  'runtimes/v8/code.c',
  'runtimes/v8/frames.c',
  'runtimes/v8/functions.c',
  'runtimes/v8/objects.c',
  'runtimes/v8/positions.c',
  'runtimes/v8/runtime.c',
  'runtimes/v8/sample.c',
  'runtimes/v8/scan-arm64.c',
  'runtimes/v8/step-arm64.c',
  'runtimes/v8/step-x86.c',
  'runtimes/v8/wasm.c',
  'runtimes/weave.c',
  'unwind/callers.c',
  'unwind/cfi-rule.c',
  'unwind/cfi-step.c',
  'unwind/code-sites.c',
  'unwind/copied-text.c',
  'unwind/functions.c',
  'unwind/generated-step.c',
  'unwind/libunwind-step.c',
  'unwind/memory.c',
  'unwind/module.c',
  'unwind/no-tables.c',
  'unwind/precise.c',
  'unwind/rule-cache.c',
  'unwind/signal-step.c',
  'unwind/space.c',
  'unwind/unwinder.c',
  'unwind/walk.c',
)

# Debian keeps libiberty's headers in a folder of their own, and Red Hat does not.
demangle_header = cc.has_header('libiberty/demangle.h') ? 'libiberty/demangle.h' : 'demangle.h'
config.set('TACHO_DEMANGLE_HEADER', '<@0@>'.format(demangle_header))

# Only its demangler is linked, and statically. Debian keeps each LLVM in a folder of its own.
llvm_dirs = []
foreach version : range(19, 30)
  llvm_dirs += '@0@/usr/lib/llvm-@1@/lib'.format(meson.get_external_property('sys_root', ''), version)
endforeach
cxxabi_dep = cc.find_library('c++abi', static: true, dirs: llvm_dirs, required: get_option('cxxabi'))
config.set('TACHO_HAVE_LIBCXXABI', cxxabi_dep.found())

worker_deps = [
  cxxabi_dep,
  symbolizer_dep,
  dependency('capstone').partial_dependency(compile_args: true), # loaded only for `annotate --asm`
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
