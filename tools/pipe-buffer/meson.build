pipe_buffer_sources = files(
  'record_sink.cpp',
  'settings.cpp',
  'status.cpp',
  'tcp.cpp',
)
