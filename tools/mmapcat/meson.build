mmapcat_sources = files(
  'file_window.cpp',
  'mmap_reader.cpp',
)
