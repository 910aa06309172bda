offread_sources = files(
  'subject.cpp',
  'sweep.cpp',
  'trial.cpp',
  'verdict.cpp',
)

# Apart from main.cpp, so that the tests can link it.
offread_parts = static_library('offread_parts', offread_sources, dependencies: internals)
