library_sources += files(
  'buffer_pool.cpp',
  'fan_out.cpp',
  'poller.cpp',
  'progress.cpp',
  'queue.cpp',
  'transfer.cpp',
  'write_loop.cpp',
)
