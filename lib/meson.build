# A directory is a layer. A file includes only files of its own directory or of a line above; tests/e2e/conventions.cpp
# holds it to that.
layers = [
  ['base'],
  ['os'],
  ['stream'],
  ['source', 'sink'],
  ['terminal', 'api'],
  ['cli'],
]

# Code that runs once or once a second is best small: mapping its pages is most of what a short run costs.
small_code = get_option('optimization') == '2' ? ['optimization=s'] : []

library_includes = include_directories('.')
library_sources = []
foreach layer : layers
  foreach directory : layer
    subdir(directory)
  endforeach
endforeach

link_dependencies = [uring, dependency('threads')]
penstock_library = static_library('penstock', library_sources,
  link_whole: [format_library] + simd_libraries,
  dependencies: header_only + link_dependencies,
  override_options: ['unity=on', 'unity_size=100'],
  install: not meson.is_subproject())
penstock_dep = declare_dependency(
  compile_args: language_standard,
  link_with: penstock_library,
  include_directories: public_includes,
  sources: public_header,
  dependencies: link_dependencies)
meson.override_dependency('penstock', penstock_dep)
if meson.is_subproject()
  subdir_done()
endif

install_headers('penstock.hpp')
import('pkgconfig').generate(
  name: 'penstock',
  description: 'Fast and safe reads and writes of pipes and files',
  extra_cflags: language_standard,
  libraries: ['-L${libdir}', '-lpenstock', '-luring', '-pthread'])

# main and the terminal code are for Penstock's own programs, and stay out of what is installed.
cli_library = static_library('penstock_cli', terminal_sources + cli_sources,
  dependencies: header_only + [crypto],
  override_options: small_code)
internals = declare_dependency(
  link_with: [cli_library, penstock_library],
  include_directories: library_includes,
  dependencies: header_only + link_dependencies + [crypto])
