xferkit_add_tests(fitting
  budgets.cpp call_costs.cpp kept_parts.cpp learning.cpp memory_order.cpp scratch.cpp)
