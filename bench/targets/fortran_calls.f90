! The Fortran side of bindings.cpp.

subroutine fortran_copy(context, count, source, destination) bind(C)
  use, intrinsic :: iso_c_binding
  use xferkit
  implicit none
  type(xk_context), intent(in) :: context
  integer(c_size_t), value :: count
  real(c_float), intent(in) :: source(count)
  real(c_float), intent(inout) :: destination(count)
  call xk_copy(context, source, destination)
end subroutine

subroutine fortran_map(context, count, x, y, map) bind(C)
  use, intrinsic :: iso_c_binding
  use xferkit
  implicit none
  type(xk_context), intent(in) :: context
  integer(c_size_t), value :: count
  real(c_float), target, intent(in) :: x(count)
  real(c_float), target, intent(inout) :: y(count)
  procedure(xk_function) :: map
  type(xk_job) :: job

  call xk_create(job, 'map', count, &
                 [xk_buffer(xk_in, xk_view(x), split=1), xk_buffer(xk_out, xk_view(y), split=1)], &
                 gpu=map, cpu=map)
  call xk_run(context, job, 'pipelined')
  call xk_destroy(job)
end subroutine
