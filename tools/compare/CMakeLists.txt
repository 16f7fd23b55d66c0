add_library(xferkit_compare STATIC comparison.cpp judge.cpp write_json.cpp write_text.cpp)
xferkit_set_build_options(xferkit_compare)
target_link_libraries(xferkit_compare PUBLIC xferkit_render)
