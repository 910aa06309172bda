library_sources += files(
  'copy.cpp',
  'reader.cpp',
  'writer.cpp',
)

# A project that uses this one as a subproject sees the one header, and none of the directories beside it.
public_header = fs.copyfile('../penstock.hpp')
public_includes = include_directories('.')
