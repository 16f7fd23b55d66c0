! Copies array sections to the device and back: on the current GPU or, given --host, on the host
! device.

program sections
  use, intrinsic :: iso_c_binding
  use xferkit
  implicit none
  integer, parameter :: n = 64
  real(c_double), allocatable, target :: u(:, :, :)
  real(c_double), pointer :: face(:, :)
  type(xk_context) :: gpu
  type(c_ptr) :: memory
  character(6) :: word
  integer :: status

  call get_command_argument(1, word)
  call xk_create(gpu, merge(xk_host_device, xk_current_device, word == '--host'), stat=status)
  if (status == xk_no_device) stop 77
  allocate(u(n, n, n))
  call random_number(u)

  ! [sections]
  call xk_allocate(gpu, xk_device, n * n * c_sizeof(0d0), memory)
  call c_f_pointer(memory, face, [n, n])  ! an array on the device, which the host must not touch

  call xk_copy(gpu, u(2, :, :), face)     ! the source comes first
  call xk_copy(gpu, face, u(n, :, n:1:-1))

  call xk_copy_async(gpu, xk_view(face), xk_view(u(1, :, :)))
  call xk_synchronize(gpu)
  call xk_free(memory)
  ! [sections]
  call xk_destroy(gpu)

  if (any(u(n, :, n:1:-1) /= u(2, :, :)) .or. any(u(1, :, :) /= u(2, :, :))) then
    error stop 'The result is wrong.'
  end if
end program
