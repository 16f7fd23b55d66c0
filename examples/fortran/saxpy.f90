! Tunes and runs a CUDA kernel: on the current GPU or, given --host, on the host device.

module saxpy_functions
  use, intrinsic :: iso_c_binding
  use xferkit
  implicit none

  real(c_float) :: a = 2

  interface
    integer(c_int) function launch_saxpy(n, a, x, y, stream) bind(C)  ! in ../c/launch_saxpy.cu
      import :: c_int, c_size_t, c_float, c_ptr
      integer(c_size_t), value :: n
      real(c_float), value :: a
      type(c_ptr), value :: x, y, stream
    end function
  end interface

contains

  ! [functions]
  integer(c_int) function saxpy_on_gpu(c, user) bind(C)
    type(xk_chunk), intent(in) :: c
    type(c_ptr), value :: user
    saxpy_on_gpu = launch_saxpy(c%size, a, xk_data(c, 1), xk_data(c, 2), c%stream)
  end function

  integer(c_int) function saxpy_on_cpu(c, user) bind(C)
    type(xk_chunk), intent(in) :: c
    type(c_ptr), value :: user
    real(c_float), pointer :: x(:), y(:)
    call c_f_pointer(xk_data(c, 1), x, [c%size])
    call c_f_pointer(xk_data(c, 2), y, [c%size])
    y = y + a * x
    saxpy_on_cpu = 0
  end function
  ! [functions]

end module

program tune_saxpy
  use saxpy_functions
  implicit none
  ! [variables]
  real(c_float), allocatable, target :: x(:), y(:)
  type(xk_context) :: gpu
  type(xk_job) :: saxpy
  type(xk_report) :: report
  ! [variables]
  character(200) :: word, message
  integer :: device, status, i

  call get_command_argument(1, word)
  device = merge(xk_host_device, xk_current_device, word == '--host')
  ! [stat]
  call xk_create(gpu, device, stat=status, errmsg=message)
  if (status /= xk_ok) print '(a)', trim(message)
  if (status == xk_no_device) stop 77
  ! [stat]

  allocate(x(merge(2**14, 2**24, word == '--host')))
  do i = 1, size(x)
    x(i) = real(i)
  end do
  allocate(y(size(x)), source=1.0)

  ! [saxpy]
  call xk_create(saxpy, 'saxpy', size(x), &
                 [xk_buffer(xk_in, xk_view(x), split=1), &
                  xk_buffer(xk_inout, xk_view(y), split=1)], &
                 gpu=saxpy_on_gpu, cpu=saxpy_on_cpu)

  call xk_tune(gpu, saxpy, report)  ! finds and checks the best plan; y is unchanged
  print '(a)', report%text
  call xk_run(gpu, saxpy)           ! once, by the winner

  call xk_destroy(saxpy)
  call xk_destroy(gpu)
  ! [saxpy]

  if (any(y /= a * x + 1)) error stop 'The result is wrong.'
end program
