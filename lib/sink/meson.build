library_sources += files(
  'descriptor_writer.cpp',
  'direct_writer.cpp',
  'disk_sink.cpp',
  'file_sinks.cpp',
  'sinks.cpp',
  'stream_sinks.cpp',
  'writeback.cpp',
)
