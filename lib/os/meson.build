library_sources += files(
  'device_claim.cpp',
  'fd.cpp',
  'file.cpp',
  'io_queue.cpp',
  'local_socket.cpp',
  'machine.cpp',
  'mapping.cpp',
  'page_cache.cpp',
  'pipe.cpp',
  'process.cpp',
  'thread.cpp',
)
