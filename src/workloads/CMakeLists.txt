target_sources(xferkit_workloads PRIVATE catalogue.cpp workload.cpp)

foreach(name map saxpy heavy gather reread sum)
  target_sources(xferkit_workloads PRIVATE ${name}.cpp ${name}.cu)
endforeach()
