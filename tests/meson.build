benchmark_peers = [
  executable('peer', 'bench/peer.cpp', build_by_default: false),
  executable('generator', 'bench/generator.cpp', dependencies: penstock_dep, build_by_default: false),
  executable('malloc_read', 'bench/malloc_read.cpp', build_by_default: false),
]
alias_target('benchmark-peers', benchmark_peers)

# meson builds whatever a test() names by default, so a plain build must not see the tests at all.
if not get_option('tests')
  subdir_done()
endif

test_helpers = [executable('inject', 'helpers/inject.cpp'), executable('pipe_peer', 'helpers/pipe_peer.cpp')]
fuse = dependency('fuse3', required: false)
if fuse.found()
  foreach name : ['diskfs', 'faulty_fs']
    test_helpers += executable(name, 'helpers' / name + '.cpp', dependencies: fuse)
  endforeach
endif

# Debian's doctest has no file for pkg-config.
cpp.has_header('doctest/doctest.h', required: true)
subdir('unit')
subdir('e2e')
# doctest's implementation has to be in a translation unit of its own.
test_main = static_library('test_main', 'helpers/main.cpp',
  dependencies: internals,
  override_options: ['optimization=0'])
tests = executable('run-tests', unit_sources + e2e_sources,
  files('helpers/endpoint.cpp', 'helpers/program.cpp', 'helpers/sandbox.cpp'),
  dependencies: internals,
  link_whole: test_main,
  link_args: '-Wl,--gc-sections',
  link_with: [meter_parts, offread_parts, pipe_top_parts, read_parts],
  include_directories: ['../tools', 'helpers'],
  override_options: ['optimization=0'],
  cpp_args: [
    '-DSOURCE_DIR="@0@"'.format(meson.project_source_root()),
    '-DBUILD_DIR="@0@"'.format(meson.project_build_root()),
  ])
alias_target('testable', programs, tests, test_helpers)

test('all', tests, depends: programs + test_helpers, timeout: 1800)

if cpp.get_id() == 'clang' and sanitized
  executable('fuzz', 'fuzz/parsers.cpp',
    dependencies: internals,
    link_with: [meter_parts, offread_parts, pipe_top_parts, read_parts],
    include_directories: '../tools',
    link_args: ['-fsanitize=fuzzer', '-Wl,--gc-sections'],
    build_by_default: false)
endif
