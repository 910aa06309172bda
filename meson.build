project('penstock', 'cpp',
  version: '0.3.0',
  license: 'MIT',
  meson_version: '>=1.0',
  # Each target is one translation unit: parsing the standard headers once a file would triple the build time.
  default_options: ['buildtype=debugoptimized', 'warning_level=2', 'unity=on', 'unity_size=100'])

cpp = meson.get_compiler('cpp')
fs = import('fs')
# clang is for fuzzing, and also needs the library of GCC 16.
min_compiler_version = {'gcc': '>=16', 'clang': '>=22'}
if (not cpp.version().version_compare(min_compiler_version.get(cpp.get_id(), '<0'))
    or cpp.get_define('_GLIBCXX_RELEASE', prefix: '#include <version>').version_compare('<16'))
  error('Penstock needs GCC 16 or later, for C++23, but the compiler is @0@ @1@. Set CXX to the path of g++ 16.'.format(
    cpp.get_id(), cpp.version()))
endif

# meson 1.0 has no cpp_std=c++23. This argument also overrides the standard of a parent project.
language_standard = '-std=c++23'
sanitized = get_option('b_sanitize') != 'none'
add_project_arguments(language_standard,
  '-Wshadow', '-Wconversion', '-Wno-sign-conversion', '-ffunction-sections', '-fdata-sections',
  '-DPENSTOCK_VERSION="@0@"'.format(meson.project_version()),
  language: 'cpp')

# A static program starts in half the time of one that loads libstdc++.
can_be_static = not sanitized and not meson.is_subproject() and cpp.links(
  '#include <string>\nint main() { std::to_string(0); }',
  args: ['-fPIE', '-static-pie', '-luring'],
  name: 'static PIE')
static = get_option('static').require(can_be_static, error_message: 'a static PIE cannot be linked here').allowed()

advice = 'Run "make setup", or install '
uring = dependency('liburing', version: '>=2.3', static: static, not_found_message: advice + 'liburing-dev.')
crypto = dependency('libcrypto', version: '>=3', static: static, include_type: 'system',
  required: not meson.is_subproject(), not_found_message: advice + 'libssl-dev.')
if static
  # See cli/checksum.cpp.
  crypto = declare_dependency(dependencies: crypto,
    compile_args: '-DPENSTOCK_DEFERS_CPUID',
    link_args: '-Wl,--wrap=OPENSSL_cpuid_setup')
endif
header_only = []
foreach name, how : {
  'fmt': ['libfmt-dev', '>=9'],
  'libxxhash': ['libxxhash-dev', '>=0.8.1'],
  'nlohmann_json': ['nlohmann-json3-dev', '>=3.11'],
}
  found = dependency(name, version: how[1], include_type: 'system', not_found_message: advice + how[0] + '.')
  header_only += found.partial_dependency(compile_args: true, includes: true)
endforeach

subdir('lib')
if meson.is_subproject()
  subdir_done()
endif
subdir('tools')

# GCC 16's libstdc++.a refers to these weakly, so a static link would leave them null.
weak_pthread_symbols = '''
  __pthread_key_create pthread_cond_broadcast pthread_cond_destroy pthread_cond_signal pthread_cond_wait pthread_create
  pthread_detach pthread_getspecific pthread_join pthread_key_create pthread_key_delete pthread_mutex_lock
  pthread_mutex_unlock pthread_once pthread_rwlock_rdlock pthread_rwlock_unlock pthread_rwlock_wrlock
  pthread_setspecific
'''.split()
# The system's libstdc++.so may be older than GCC 16's, so a dynamically linked program carries its own copy.
dynamic_link_args = sanitized ? [] : ['-static-libstdc++', '-static-libgcc']
link_args = ['-Wl,--gc-sections']
static_link_args = ['-static-pie', '-Wl,-u,' + ',-u,'.join(weak_pthread_symbols)] + cpp.get_supported_link_arguments(
  '-Wl,-z,pack-relative-relocs')

# Declared here so that the programs lie side by side at the top of the build directory.
programs = []
foreach name, how : program_table
  programs += executable(name, how['main'],
    cpp_args: how.get('cpp_args', []),
    pie: true,
    link_with: how.get('parts', []),
    dependencies: internals,
    link_args: link_args + (static and not how.get('is_dynamic', false) ? static_link_args : dynamic_link_args),
    install: true)
endforeach
# A static program has no loader to heed LD_PRELOAD, which the offset experiment needs.
if static
  programs += executable('offread-dynamic', program_table['offread']['main'],
    link_with: offread_parts,
    dependencies: internals,
    link_args: link_args + dynamic_link_args,
    install: true,
    install_dir: private_dir)
endif
alias_target('programs', programs)

subdir('man')
subdir('tests')
