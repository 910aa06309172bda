subdir('meter')
subdir('mmapcat')
subdir('offread')
subdir('pipe-buffer')
subdir('pipe-parallel')
subdir('pipe-top')
subdir('read')

# The way from bindir to the private directory is relative, so that an installed tree can be moved or staged.
private_dir = get_option('libexecdir') / 'penstock'
prefix = get_option('prefix')
private_dir_from_bin = run_command(
  'realpath', '--canonicalize-missing', '--relative-to', prefix / get_option('bindir'), prefix / private_dir,
  check: true).stdout().strip()
twin_args = static ? ['-DDYNAMIC_TWIN_DIR="@0@"'.format(private_dir_from_bin)] : []

# write(1) exists and read is a shell builtin, so those two have a prefix.
# pipe-buffer resolves host names, for which glibc loads the modules that nsswitch.conf names.
program_table = {
  'pipe-write': {'main': files('write.cpp')},
  'pipe-read': {'main': files('read/main.cpp'), 'parts': read_parts},
  'meter': {'main': files('meter/main.cpp'), 'parts': meter_parts},
  'offread': {'main': files('offread/main.cpp'), 'parts': offread_parts, 'cpp_args': twin_args},
  'uringcat': {'main': files('uringcat.cpp')},
  'mmapcat': {'main': files('mmapcat/main.cpp') + mmapcat_sources},
  'pipe-buffer': {'main': files('pipe-buffer/main.cpp') + pipe_buffer_sources, 'is_dynamic': true},
  'pipe-parallel': {'main': files('pipe-parallel/main.cpp') + pipe_parallel_sources},
  'pipe-top': {'main': files('pipe-top/main.cpp'), 'parts': pipe_top_parts},
}
experiments = ['pipes', 'offset', 'mmap-vs-uring']

completions = get_option('datadir') / 'bash-completion/completions'
foreach name : program_table.keys()
  install_data('completion.bash', rename: name, install_dir: completions)
endforeach
foreach name : experiments
  install_data('experiments' / name, install_dir: private_dir, install_mode: 'rwxr-xr-x')
  install_symlink('penstock-' + name, pointing_to: private_dir_from_bin / name, install_dir: get_option('bindir'))
  install_data('completion.bash', rename: 'penstock-' + name, install_dir: completions)
endforeach
install_subdir('experiments/parts', install_dir: private_dir)
