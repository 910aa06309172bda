library_sources += files(
  'fallback_log.cpp',
  'random.cpp',
  'simd.cpp',
  'text.cpp',
  'units.cpp',
)

format_library = static_library('format', 'format.cpp',
  include_directories: library_includes,
  dependencies: header_only,
  override_options: small_code)

simd_builds = {'baseline': ['-DSIMD_WIDTH=16']}
if host_machine.cpu_family() == 'x86_64'
  simd_builds += {
    'avx2': ['-DSIMD_WIDTH=32', '-mavx2'],
    'avx512': ['-DSIMD_WIDTH=64', '-mavx512dq', '-mavx512bw'],
  }
endif
simd_libraries = []
foreach name, flags : simd_builds
  simd_libraries += static_library('simd_' + name, 'simd_loops.cpp',
    cpp_args: ['-O3', '-DSIMD_LOOPS=@0@_loops'.format(name)] + flags,
    include_directories: library_includes,
    dependencies: header_only)
endforeach
