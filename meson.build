project('tacho', 'c',
  version: '0.1.0',
  license: 'GPL-2.0-or-later',
  meson_version: '>= 1.0.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
if not cc.has_header_symbol('features.h', '__GLIBC__')
  error('tacho needs the GNU C library; build it on a system with glibc. ' +
    'Programs that use musl can be profiled from there.')
endif

add_project_arguments(
  '-D_GNU_SOURCE',
  # A newer GLib then warns of what 2.74 lacks, and not of what it has deprecated since.
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74',
  cc.get_supported_arguments(
    '-Wformat=2',
    '-Wmissing-prototypes',
    '-Wnull-dereference',
    '-Wpointer-arith',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wwrite-strings',
    '-Wno-unused-parameter',
  ),
  language: 'c',
)

# Before version 15, clang takes a variable for unused when only its cleanup function uses it.
if cc.get_id() == 'clang' and cc.version().version_compare('< 15')
  add_project_arguments('-Wno-unused-variable', language: 'c')
endif

if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', '-fno-sanitize-recover=all', language: 'c')
endif

prefix = get_option('prefix')
pkglibexecdir = prefix / get_option('libexecdir') / 'tacho'

config = configuration_data()
# The name of the folders that hold what is particular to this processor.
processor = {'x86_64': 'x86', 'aarch64': 'arm64'}.get(host_machine.cpu_family(), '')
if processor == '' or host_machine.endian() != 'little'
  error('tacho runs on x86-64 and on little-endian arm64')
endif
config.set('TACHO_OWN_PROCESSOR', 'tacho_processor_' + processor)
config.set_quoted('TACHO_VERSION', meson.project_version())
config.set_quoted('TACHO_LIBEXECDIR', pkglibexecdir)

top_inc = include_directories('.')
glib_dep = dependency('glib-2.0', version: '>= 2.74')
gio_dep = dependency('gio-unix-2.0', version: '>= 2.74')
threads_dep = dependency('threads')
zlib_dep = dependency('zlib')
zstd_dep = dependency('libzstd')
math_dep = cc.find_library('m', required: false)

if get_option('b_sanitize') == 'thread'
  wrapped = [
    'g_atomic_rc_box_release', 'g_atomic_rc_box_release_full', 'g_cond_wait', 'g_cond_wait_until',
    'g_mutex_lock', 'g_mutex_unlock',
  ]
  glib_dep = declare_dependency(
    link_with: static_library('tsan-glib', 'tests/support/tsan-glib.c', dependencies: glib_dep),
    link_args: '-Wl,--wrap=' + ',--wrap='.join(wrapped),
    dependencies: glib_dep,
  )
endif

subdir('data')
subdir('viewer')
subdir('base')
subdir('capture')
subdir('symbolizer')
subdir('collector')
subdir('import')
subdir('report')
subdir('daemon')
subdir('cli')
subdir('push')

configure_file(output: 'config.h', configuration: config)

# The programs are built side by side, which is how they find each other before installation.
tacho = executable('tacho', cli_sources,
  dependencies: [cli_dep, dependency('ncursesw'), push_state_dep],
  install: true,
)
executable('tacho-push', 'push/main.c', dependencies: push_dep, install: true,
  install_dir: pkglibexecdir,
)
executable('tachod', 'daemon/main.c', dependencies: daemon_dep, install: true,
  install_dir: get_option('sbindir'),
)
tacho_worker = executable('tacho-worker', 'symbolizer/main.c',
  dependencies: worker_dep,
  install: true,
  install_dir: pkglibexecdir,
)

subdir('docs/man')
if get_option('tests')
  subdir('tests')
endif
