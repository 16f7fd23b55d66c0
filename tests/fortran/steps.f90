! Time steps, work space, kept arrays and sections of a high rank, on the host device.

module step_checks
  use, intrinsic :: iso_c_binding
  use xferkit
  implicit none

  integer, parameter :: width = 64, columns = 600
  integer(c_size_t), parameter :: column_bytes = 4 * width

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop 'wrong: ' // what
  end subroutine

  integer(c_int) function mix_columns(c, user) bind(C)
    type(xk_chunk), intent(in) :: c
    type(c_ptr), value :: user
    integer(c_int), pointer :: now(:, :), next(:, :), sums(:, :)

    call c_f_pointer(xk_data(c, 1, shift=-column_bytes), now, [width, int(c%size) + 2])
    call c_f_pointer(xk_next(c, 1), next, [width, int(c%size)])
    call c_f_pointer(xk_data(c, 2), sums, [width, int(c%size)])
    sums = now(:, :c%size) + 2 * now(:, 3:)
    next = mod(sums + int(c%step, c_int), 10007_c_int)
    mix_columns = merge(0, 1, c%size <= 20)
  end function

  integer(c_int) function note_progress(done, steps, user) bind(C)
    integer(c_size_t), value :: done, steps
    type(c_ptr), value :: user
    integer, pointer :: left
    call c_f_pointer(user, left)
    left = int(steps - done)
    note_progress = 0
  end function

  integer(c_int) function double_columns(c, user) bind(C)
    type(xk_chunk), intent(in) :: c
    type(c_ptr), value :: user
    integer(c_int), pointer :: values(:)
    call c_f_pointer(xk_data(c, 1), values, [width * c%size])
    values = 2 * values
    double_columns = 0
  end function

end module

program run_step_checks
  use step_checks
  implicit none
  integer(c_int), target :: u(width, 0:columns + 1)
  integer(c_int) :: expected(width, 0:columns + 1)
  integer(c_int) :: corners(3, 3, 3, 3, 3, 3, 3), gathered(2, 2, 2, 2, 2, 2, 2)
  integer, target :: left = -1
  type(xk_context) :: device
  type(xk_job) :: job
  type(xk_kept) :: kept
  integer :: i

  call xk_create(device, xk_host_device, device_limit=100000_c_size_t, cache_dir='')
  u = reshape([(i, i = 1, size(u))], shape(u))
  expected = u
  do i = 0, 24
    expected(:, 1:columns) = mod(expected(:, :columns - 1) + 2 * expected(:, 2:) + i, 10007)
  end do
  call xk_create(job, 'mix', columns, &
                 [xk_buffer(xk_state, xk_view(u), split=width, halo=[1, 1], ghosts=[1, 1]), &
                  xk_temporary(4_c_size_t, split=width)], &
                 cpu=mix_columns, user=c_loc(left), chunk_items=[0, 20], progress=note_progress)
  call xk_set_steps(job, 25)
  call xk_run(device, job)
  call expect(all(u == expected), 'time steps')
  call expect(left == 0, 'progress')

  call xk_keep_part(device, xk_view(u), kept, bytes=-2_c_size_t, stat=i)
  call expect(i == xk_invalid_argument, 'a negative count of bytes')
  call xk_keep_part(device, xk_view(u), kept)
  call expect(xk_kept_bytes(kept) > 0, 'a kept part')
  call expect(.not. c_associated(xk_kept_data(kept)), 'the address of a kept part')
  call xk_create(job, 'double', columns + 2, [xk_buffer(xk_inout, xk_view(kept), split=width)], &
                 cpu=double_columns)
  call xk_run(device, job)
  call xk_fetch(kept)
  call expect(all(u == 2 * expected), 'a job on a kept part')

  call xk_keep(device, xk_view(u(:, 5)), kept)
  call expect(c_associated(xk_kept_data(kept)), 'a kept column')
  u(:, 5) = 3
  call xk_update(kept)
  call xk_copy(device, xk_view(kept), xk_view(u(:, 6)))
  call expect(all(u(:, 6) == 3), 'an update')

  corners = reshape([(i, i = 1, size(corners))], shape(corners))
  call xk_copy(device, corners(::2, ::2, 3:1:-2, ::2, 2:, :2, ::2), gathered)
  call expect(all(gathered == corners(::2, ::2, 3:1:-2, ::2, 2:, :2, ::2)), 'gaps in 7 dimensions')

  call xk_destroy(kept)
  call xk_destroy(job)
  call xk_destroy(device)
  print '(a)', 'passed'
end program
