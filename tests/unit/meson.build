unit_sources = files(
  'buffer_pool.cpp',
  'corruption.cpp',
  'fan_out.cpp',
  'meter.cpp',
  'parsers.cpp',
  'random.cpp',
  'report.cpp',
  'slow_stage.cpp',
  'transfer.cpp',
  'verdict.cpp',
)
