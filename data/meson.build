# D-Bus and polkit do not look in /usr/local, so an installation there reaches out to where they do.
# Under any other prefix everything stays inside it.
is_local = prefix == '/usr/local'
policy_datadir = is_local ? '/usr/share' : prefix / get_option('datadir')
config_dir = (is_local ? '/etc' : prefix / get_option('sysconfdir')) / 'tacho'
unit_dir = get_option('systemd_unit_dir')

config.set_quoted('TACHO_CONFIG_FILE', config_dir / 'tachod.conf')
config.set_quoted('TACHO_STATE_DIR', '/var/lib/tacho')

custom_target(
  input: '../sysprof.service',
  output: 'sysprof.service',
  command: ['sed', 's|/usr/sbin/tachod|@0@|'.format(prefix / get_option('sbindir') / 'tachod'), '@INPUT@'],
  capture: true,
  install: true,
  install_dir: unit_dir,
)
custom_target(
  input: 'tacho-push.service',
  output: 'tacho-push.service',
  command: ['sed', '-e', 's|/usr/bin/tacho|@0@|'.format(prefix / get_option('bindir') / 'tacho'),
    '-e', 's|/etc/tacho|@0@|'.format(config_dir), '@INPUT@'],
  capture: true,
  install: true,
  install_dir: unit_dir,
)
install_data('org.tacho.push.rules', install_dir: policy_datadir / 'polkit-1/rules.d')
install_data('org.tacho.Profiler1.conf', install_dir: policy_datadir / 'dbus-1/system.d')
install_data('org.tacho.policy', install_dir: policy_datadir / 'polkit-1/actions')
install_data('org.tacho.Profiler1.service', install_dir: get_option('datadir') / 'dbus-1/system-services')
install_data('org.tacho.Profiler1.xml', install_dir: get_option('datadir') / 'dbus-1/interfaces')
install_data('tacho.sysusers', rename: 'tacho.conf', install_dir: 'lib/sysusers.d')

# Installing again must not undo the administrator's settings.
foreach name : ['tachod.conf', 'push.conf']
  meson.add_install_script('sh', '-c', 'test -e "$DESTDIR$2" || install -D -m 644 "$1" "$DESTDIR$2"',
    'sh', meson.current_source_dir() / name, config_dir / name,
  )
endforeach

foreach name : ['tacho', 'tachod']
  install_data('completions/tacho.bash', rename: name,
    install_dir: get_option('datadir') / 'bash-completion/completions')
endforeach
# Debian's zsh looks in one folder for packages, and in another for everything else.
install_data('completions/tacho.zsh', rename: '_tacho',
  install_dir: get_option('datadir') / 'zsh' / (prefix == '/usr' ? 'vendor-completions' : 'site-functions'))
