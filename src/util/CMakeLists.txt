target_sources(xferkit PRIVATE
  atomic_file.cpp error.cpp json_file.cpp kinds.cpp printable.cpp process.cpp statistics.cpp
  text.cpp units.cpp)
