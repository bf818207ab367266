scdoc = find_program('scdoc', native: true, required: false)
if not scdoc.found()
  subdir_done()
endif

foreach page : ['tacho.1', 'tachod.8', 'tachod.conf.5']
  custom_target(
    input: page + '.scd',
    output: page,
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page.split('.')[-1],
  )
endforeach
