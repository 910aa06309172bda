library_sources += files(
  'file_source.cpp',
  'input.cpp',
  'inputs.cpp',
  'list_columns.cpp',
  'operands.cpp',
  'pattern_source.cpp',
  'range_list.cpp',
  'selection.cpp',
  'sequential_readers.cpp',
  'small_files.cpp',
  'uring_reader.cpp',
)
