terminal_sources = files(
  'bars.cpp',
  'columns.cpp',
  'screen.cpp',
)
