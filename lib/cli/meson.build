cli_sources = files(
  'cat.cpp',
  'console.cpp',
  'control.cpp',
  'invocation.cpp',
  'options.cpp',
  'output_files.cpp',
  'pipe_tuning.cpp',
  'relay.cpp',
  'report.cpp',
  'signals.cpp',
  'supervisor.cpp',
)
