add_library(xferkit_render STATIC
  charts.cpp html.cpp markdown.cpp markup.cpp run_report.cpp summary.cpp trace.cpp)
xferkit_set_build_options(xferkit_render)
target_link_libraries(xferkit_render PUBLIC xferkit_internals)
