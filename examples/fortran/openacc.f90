! Time steps of the heat equation with an OpenACC kernel, on a plate that may be larger than the GPU.
! It needs gfortran's offload compiler, which Debian calls gcc-12-offload-nvptx:
!
!   gfortran -O2 -fopenacc -fcray-pointer -foffload-options=nvptx-none=-misa=sm_75 \
!     openacc.f90 $(pkg-config --cflags --libs xferkit-fortran)

module heat_functions
  use, intrinsic :: iso_c_binding
  use xferkit
  implicit none

  integer, parameter :: n = 2048  ! points along a side, edges included
  real(c_double), parameter :: rate = 0.2d0

  ! [interface]
  integer(c_int), parameter :: queue = 1

  interface
    integer(c_int) function acc_set_cuda_stream(queue, stream) bind(C)
      import :: c_int, c_ptr
      integer(c_int), value :: queue
      type(c_ptr), value :: stream
    end function
  end interface
  ! [interface]

contains

  ! [kernel]
  subroutine step_columns(columns, now_address, next_address)
    integer, value :: columns
    integer(c_intptr_t), value :: now_address, next_address
    real(c_double) :: now(n, 0:*), next(n, *)
    pointer (now_at, now), (next_at, next)
    integer :: i, j

    !$acc parallel loop collapse(2) private(now_at, next_at) async(queue)
    do j = 1, columns
      do i = 2, n - 1
        now_at = now_address
        next_at = next_address
        next(i, j) = now(i, j) + rate * (now(i - 1, j) + now(i + 1, j) + now(i, j - 1) + &
                                         now(i, j + 1) - 4 * now(i, j))
      end do
    end do
  end subroutine

  integer(c_int) function step_on_gpu(c, user) bind(C)
    type(xk_chunk), intent(in) :: c
    type(c_ptr), value :: user
    call step_columns(int(c%size), transfer(xk_data(c, 1, shift=-n * c_sizeof(rate)), 0_c_intptr_t), &
                      transfer(xk_next(c, 1), 0_c_intptr_t))
    step_on_gpu = 0
  end function
  ! [kernel]

end module

program heat_with_openacc
  use heat_functions
  use openacc
  implicit none
  integer, parameter :: steps = 100
  real(c_double), parameter :: angle = acos(-1d0) / (n - 1)
  real(c_double), allocatable, target :: plate(:, :), start(:, :)
  type(xk_context) :: gpu
  type(xk_job) :: heat
  type(c_ptr) :: stream
  integer :: i, j

  if (acc_get_num_devices(acc_device_nvidia) == 0) stop 77
  allocate(start(n, n))
  do concurrent (j = 1:n, i = 1:n)
    start(i, j) = sin(angle * (i - 1)) * sin(angle * (j - 1))
  end do
  plate = start

  ! [run]
  call acc_init(acc_device_nvidia)
  call xk_create(gpu)
  call xk_context_stream(gpu, stream)
  i = acc_set_cuda_stream(queue, stream)

  call xk_create(heat, 'heat', n - 2, &
                 [xk_buffer(xk_state, xk_view(plate), split=n, halo=[1, 1], ghosts=[1, 1])], &
                 gpu=step_on_gpu)
  call xk_set_steps(heat, steps)
  call xk_run(gpu, heat)
  ! [run]

  ! A product of sines keeps its shape, and shrinks by the same factor at every step.
  if (any(abs(plate - start * (1 - 8 * rate * sin(angle / 2)**2)**steps) > 1d-10)) then
    error stop 'The result is wrong.'
  end if
  print '(a)', 'The result is right.'
end program
