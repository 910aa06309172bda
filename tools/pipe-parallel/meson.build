pipe_parallel_sources = files(
  'block_reader.cpp',
  'child.cpp',
  'scheduler.cpp',
)
