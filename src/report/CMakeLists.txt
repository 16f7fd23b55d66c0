target_sources(xferkit PRIVATE
  atomic_file.cpp environment.cpp json_file.cpp print.cpp printable.cpp read_results.cpp report.cpp
  statistics.cpp write_results.cpp)
