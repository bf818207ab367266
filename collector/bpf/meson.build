bpf_option = get_option('bpf')
libbpf_dep = dependency('libbpf', version: '>= 1.0', required: bpf_option)
clang = find_program('clang', native: true, required: bpf_option)
have_bpf = libbpf_dep.found() and clang.found()
if not have_bpf
  subdir_done()
endif

# The BPF target has no headers of its own, and Debian keeps asm/ under the machine's triplet.
triplet = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()
headers = meson.get_external_property('sys_root', '') + '/usr/include'
bpf_command = [
  clang, '-target', 'bpf', '-mcpu=v3', '-O2', '-g', '-Wall', '-Werror', '-fno-stack-protector',
  '-D__@0@__'.format(host_machine.cpu_family()),
  '-I' + meson.current_source_dir() / 'arch' / processor,
  '-I' + meson.project_source_root(),
  '-ffile-prefix-map=' + meson.project_source_root() + '=.', '-fdebug-compilation-dir=.',
  '-nostdlibinc', '-idirafter', libbpf_dep.get_variable('includedir'),
  '-idirafter', headers / triplet,
  '-idirafter', headers,
  '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
]

bpf_headers = []
foreach name : ['filter', 'namer', 'php', 'python', 'sampler', 'v8', 'visitor', 'waits']
  object = custom_target(
    input: name + '.bpf.c',
    output: name + '.bpf.o',
    depfile: name + '.bpf.d',
    command: bpf_command,
  )
  bpf_headers += custom_target(
    input: object,
    output: name + '-object.h',
    command: [find_program('python3'), files('embed.py'), '@INPUT@', '@OUTPUT@'],
  )
endforeach
