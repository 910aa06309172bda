pipe_top_sources = files(
  'activity.cpp',
  'advice.cpp',
  'finder.cpp',
  'parallel_form.cpp',
  'pipe_graph.cpp',
  'process_table.cpp',
  'profile.cpp',
  'quit_request.cpp',
  'sampler.cpp',
  'stages.cpp',
  'summary.cpp',
  'text.cpp',
  'timeline.cpp',
  'verdict.cpp',
  'view.cpp',
)

# Apart from main.cpp, so that the tests can link it.
pipe_top_parts = static_library('pipe_top_parts', pipe_top_sources, dependencies: internals)
