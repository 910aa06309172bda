test_sources += files(
  'cases.cpp',
  'cats.cpp',
  'conventions.cpp',
  'endpoints.cpp',
  'experiments.cpp',
  'faults.cpp',
  'file_systems.cpp',
  'meter.cpp',
  'offread.cpp',
  'pipes.cpp',
)
