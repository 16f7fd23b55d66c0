target_sources(xferkit PRIVATE
  step_buffers.cpp step_choice.cpp step_layout.cpp step_run.cpp wavefront.cpp)
