read_sources = files(
  'diagnosis.cpp',
  'stream_checker.cpp',
  'verifier.cpp',
)

# Apart from main.cpp, so that the tests can link it.
read_parts = static_library('read_parts', read_sources, dependencies: internals)
