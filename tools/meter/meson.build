meter_sources = files(
  'block_digests.cpp',
  'compression.cpp',
  'copy.cpp',
  'decompressing_source.cpp',
  'display.cpp',
  'format/colours.cpp',
  'format/fields.cpp',
  'format/format_string.cpp',
  'format/layout.cpp',
  'format/recent_bytes.cpp',
  'line_count.cpp',
  'monitor.cpp',
  'pid_file.cpp',
  'process_title.cpp',
  'query.cpp',
  'remote.cpp',
  'rescue_reader.cpp',
  'settings.cpp',
  'sizing.cpp',
  'store_and_forward.cpp',
  'title_display.cpp',
  'verification.cpp',
  'watch.cpp',
  'watch_targets.cpp',
)

# Apart from main.cpp, so that the tests can link it.
meter_parts = static_library('meter_parts', meter_sources, dependencies: internals, override_options: small_code)
