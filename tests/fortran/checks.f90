! Usage: xferkit-fortran-checks host|gpu|stop-in-copy|stop-in-run
! On a GPU, the jobs' `cpu` functions run under the hybrid policy.

module checks
  use, intrinsic :: iso_c_binding
  use xferkit
  implicit none

  type :: particle
    real(c_double) :: mass
    integer(c_int) :: cell(3)
  end type

  type(xk_context) :: device
  character(30) :: in_chunks
  type(c_ptr) :: memory  ! 1 MiB on the device.
  integer :: status
  character(300) :: message

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop 'wrong: ' // what
  end subroutine

  subroutine expect_failure(words, expected)
    character(*), intent(in) :: words
    integer, intent(in), optional :: expected
    if (present(expected)) then
      call expect(status == expected, words)
    else
      call expect(status == xk_invalid_argument, words)
    end if
    call expect(index(message, words) > 0, words // ' in: ' // trim(message))
    message = ''
  end subroutine

  subroutine copy_sections()
    real(c_double), target :: u(0:9, -3:8, 7), v(10, 12, 7), wide(3, 2, 4, 2, 3, 2, 5), scalar
    real(c_double), pointer :: on_device(:)
    integer :: order(2) = [5, 2]
    integer, volatile :: last = 0  ! Empty sections whose bounds are known only at run time.

    call c_f_pointer(memory, on_device, [1000])
    call random_number(u)
    call random_number(wide)

    v = 0
    call xk_copy(device, u(2, :, :), on_device(:84))
    call xk_copy(device, on_device(:84), v(10, :, :))
    call expect(all(v(10, :, :) == u(2, :, :)) .and. all(v(:9, :, :) == 0), 'a face')

    call xk_copy(device, u(9:0:-2, 8:-3:-1, 2:6:4), on_device(2:240:2))
    call xk_copy(device, on_device(240:2:-2), v(:, :, 1))
    call expect(all([v(10:1:-1, 12:1:-1, 1)] == [u(9:0:-2, 8:-3:-1, 2:6:4)]), 'backward strides')

    call xk_copy(device, wide(:, :, ::2, :, :, :, 2:5:3), on_device(:288))
    call xk_copy(device, on_device(:288), v(:8, :, :3))
    call expect(all([v(:8, :, :3)] == [wide(:, :, ::2, :, :, :, 2:5:3)]), 'seven dimensions')

    call xk_copy(device, 2 * u(1, 1, [7, 3]), on_device(:2))
    call xk_copy(device, on_device(2), scalar)
    call expect(scalar == 2 * u(1, 1, 3), 'an expression and a scalar')

    call xk_copy(device, reshape(u(1:2, 1:3, 1), [3, 2]), v(:3, :2, 1))
    call expect(all([v(:3, :2, 1)] == [u(1:2, 1:3, 1)]), 'reshape')
    call xk_copy(device, transpose(u(1:2, 1:3, 2)), v(:3, :2, 1))
    call expect(all(v(:3, :2, 1) == transpose(u(1:2, 1:3, 2))), 'transpose')
    call xk_copy(device, pack(u(:, 1, 3), u(:, 1, 3) >= 0), v(:, 1, 1))
    call expect(all(v(:, 1, 1) == u(:, 1, 3)), 'pack')
    call xk_copy(device, cshift(u(:, 1, 3), 1), v(:, 1, 1))
    call expect(all(v(:, 1, 1) == cshift(u(:, 1, 3), 1)), 'cshift')
    call xk_copy(device, u(1, 1, order), v(1, 1, :2))
    call expect(all(v(1, 1, :2) == u(1, 1, order)), 'a vector subscript')

    call xk_copy(device, u(:, 1, 2:last + 1), on_device(9:last))
    call xk_copy(device, u(2:last, 1, :), on_device(:last))
    call xk_copy_async(device, xk_view(u(:, 1, 2:last)), xk_view(on_device(2:last)))
  end subroutine

  ! A view is used after its call, so the later values would be lost in a temporary.
  subroutine copy_without_temporaries()
    type(particle), target :: particles(50), others(50)
    complex(c_float), target :: z(50)
    real(c_float), target :: imaginary(50)
    integer(c_int), pointer :: on_device(:)
    type(xk_view) :: cells, parts
    integer :: i

    call c_f_pointer(memory, on_device, [49])
    cells = xk_view(particles(2)%cell(2), 49_c_size_t, 24_c_size_t)
    parts = xk_view(z(50)%im, 50_c_size_t, -8_c_size_t)
    particles = [(particle(i, [-i, i, 0]), i = 1, 50)]
    z = [(cmplx(0, i, c_float), i = 1, 50)]
    call xk_copy_async(device, cells, xk_view(on_device))
    call xk_copy_async(device, parts, xk_view(imaginary), c_null_ptr)
    call xk_synchronize(device)
    call expect(all(imaginary == [(i, i = 50, 1, -1)]), 'imaginary parts')
    call xk_copy(device, on_device, particles(:49)%cell(3))
    call expect(all(particles(:49)%cell(3) == [(i, i = 2, 50)]), 'components')
    call expect(all(particles%mass == particles%cell(2)), 'other components')

    call xk_copy(device, xk_view(c_loc(particles(50)), 50_c_size_t, 24_c_size_t, -24_c_size_t), &
                 xk_view(c_loc(others), 50_c_size_t, 24_c_size_t))
    call expect(all(others%cell(1) == [(-i, i = 50, 1, -1)]), 'a derived type')
    call xk_copy_async(device, xk_view(c_loc(particles), 50_c_size_t, 24_c_size_t), &
                       xk_view(c_loc(others), 50_c_size_t, 24_c_size_t))
    call xk_synchronize(device)
    call expect(all(others%mass == particles%mass), 'a view of a derived type')
  end subroutine

  ! gfortran 12 gets each of these wrong with some other declaration of xk_copy or xk_view.
  subroutine copy_components()
    type :: body
      real(c_double) :: charge, mass
    end type
    type(body), allocatable, target :: bodies(:)
    type(body), pointer :: aimed(:)
    complex(c_double), allocatable, target :: z(:)
    real(c_double), pointer :: masses(:)
    real(c_double), target :: b(4)
    integer :: i

    allocate(bodies, source=[(body(-1, i), i = 1, 4)])
    allocate(z, source=[(cmplx(-1, i, c_double), i = 1, 4)])
    aimed => bodies
    masses => bodies%mass
    call xk_copy(device, bodies%mass, b)
    call expect(all(b == [1, 2, 3, 4]), 'from an allocatable')
    call xk_copy(device, 2 * b, aimed%mass)
    call expect(all(bodies%mass == [2, 4, 6, 8]), 'to a pointer')
    call xk_copy(device, masses(3:2:-1), b(:2))
    call expect(all(b == [6, 4, 3, 4]), 'from a section of a pointer')
    call xk_copy(device, b(:2), masses(2:3))
    call expect(all(bodies%mass == [2, 6, 4, 8]), 'to a section of a pointer')
    call xk_copy(device, xk_view(bodies(1)%mass, 4_c_size_t, 16_c_size_t), xk_view(b))
    call expect(all(b == [2, 6, 4, 8]), 'a view of components')
    call xk_copy(device, xk_view(b), xk_view(z(1)%im, 4_c_size_t, 16_c_size_t))
    call expect(all(z%im == [2, 6, 4, 8]), 'a view of imaginary parts')

    call refuse_view(xk_view(bodies%mass))
    call refuse_view(xk_view(bodies(::2)%mass))
    call refuse_view(xk_view(aimed%mass))
    call refuse_view(xk_view(masses(2:3)))
    call refuse_view(xk_view(z%im))
    call refuse_section(masses)
    call expect(all(bodies%charge == -1) .and. all(aimed%charge == -1) .and. all(z%re == -1), &
                'the other components')
    deallocate(bodies, z)
  contains
    subroutine refuse_view(view)
      type(xk_view), intent(in) :: view
      call xk_copy(device, xk_view(b), view, status, message)
      call expect_failure('components of an array')
    end subroutine

    subroutine refuse_section(dummy)
      real(c_double), pointer :: dummy(:)
      call xk_copy(device, b(:2), dummy(2:3), status, message)
      call expect_failure('components of an array')
    end subroutine
  end subroutine

  subroutine copy_kinds()
    integer(c_int8_t), target :: i8(2) = [1_c_int8_t, 2_c_int8_t]
    integer(c_int16_t), target :: i16(2) = [1_c_int16_t, 2_c_int16_t]
    integer(c_int64_t), target :: i64(2) = [1, 2]
    complex(c_float), target :: c32(2) = [(1, 2), (3, 4)]
    complex(c_double), target :: c64(2) = [(1, 2), (3, 4)]
    logical :: flags(2) = [.true., .false.]

    call xk_copy_async(device, xk_view(i8(1)), xk_view(i8(2:)))
    call xk_copy_async(device, xk_view(i16(1)), xk_view(i16(2:)))
    call xk_copy_async(device, xk_view(i64(1)), xk_view(i64(2:)))
    call xk_copy_async(device, xk_view(c32(1)), xk_view(c32(2:)))
    call xk_copy_async(device, xk_view(c64(1)), xk_view(c64(2:)))
    call xk_synchronize(device)
    call xk_copy(device, flags(1), flags(2:))
    call expect(all(i8 == 1) .and. all(i16 == 1) .and. all(i64 == 1), 'integers')
    call expect(all(c32 == (1, 2)) .and. all(c64 == (1, 2)) .and. all(flags), 'other kinds')
  end subroutine

  subroutine use_pinned_memory()
    integer(c_int), allocatable, target :: own(:)
    integer(c_int), pointer :: pinned(:)
    type(c_ptr) :: address

    allocate(own(10000), source=7_c_int)
    call xk_register(device, c_loc(own), 40000_c_size_t)
    call xk_allocate(device, xk_pinned, 40000_c_size_t, address)
    call c_f_pointer(address, pinned, [10000])
    call xk_copy(device, own, pinned)
    call expect(all(pinned == 7), 'pinned memory')
    call xk_unregister(c_loc(own))
    call xk_free(address)
    call xk_free(address, status, message)
    call expect_failure('not from xk_allocate')
  end subroutine

  subroutine refuse_assumed_size(unknown)
    real :: unknown(*)
    call xk_copy(device, unknown, unknown(:0), status, message)
    call expect_failure('assumed-size')
  end subroutine

  subroutine refuse_mistakes()
    real, target :: x(4), y(4)
    real, allocatable, target :: unallocated(:)
    integer(c_int), target :: whole(4)
    real :: tall(3, 2), wide(2, 3)
    type(xk_error) :: latest
    type(xk_context) :: closed
    type(xk_job) :: job
    type(xk_report) :: report
    type(c_ptr) :: address
    character(:), allocatable :: plan
    character(7) :: short

    x = 1
    y = 2
    call xk_copy(device, x(:3), y, status, message)
    call expect_failure('the source has 3 elements')
    call xk_copy(device, xk_view(x), xk_view(whole), status, message)
    call expect_failure('4-byte floating-point numbers, and the destination 4-byte integers')
    tall = 0
    call xk_copy(device, tall, wide, status, message)
    call expect_failure('shape')
    call xk_copy(device, xk_view(x, 4_c_size_t, 4_c_size_t), xk_view(y), status, message)
    call expect_failure('after the first element')
    call xk_copy(device, xk_view(x(1), 4_c_size_t), xk_view(y), status, message)
    call expect_failure('go together')
    call xk_copy(device, y(:3), y(2:), status, message)
    call expect_failure('overlap')
    call xk_copy(device, unallocated, y, status, message)
    call expect_failure('the source: the array is not allocated')
    call xk_copy_async(device, xk_view(unallocated), xk_view(y), stat=status, errmsg=message)
    call expect_failure('not allocated')
    call refuse_assumed_size(x)
    call expect(all(y == 2), 'a refused copy writes nothing')

    call xk_copy(closed, x, y, stat=status)
    call expect(status == xk_invalid_argument, 'stat without errmsg')
    call xk_copy(closed, x, y, status, short)
    call expect(short == 'the con', 'a short errmsg')
    call xk_copy(device, x, y, status, short)
    call expect(status == xk_ok .and. short == 'the con', 'success leaves errmsg alone')

    call xk_create(closed, xk_device, stat=status, errmsg=message)
    call expect_failure('kind of memory')
    call xk_create(closed, 4096, stat=status, errmsg=message)
    call expect_failure('', xk_no_device)
    call xk_create(closed, xk_host_device, frozen_decisions='/dev/null/none', stat=status, &
                   errmsg=message)
    call expect_failure('/dev/null/none', xk_bad_file)
    call xk_context_stream(closed, address, status, message)
    call expect_failure('the context is null')
    call xk_allocate(device, 9, 1_c_size_t, address, status, message)
    call expect_failure('kind of memory')
    call xk_export_decisions(device, '/dev/null/none   ', status, message)
    call expect_failure("/dev/null", xk_bad_file)

    call xk_create(job, 'job', -1, [xk_buffer ::], stat=status, errmsg=message)
    call expect_failure('negative')
    call xk_run_async(device, job, stat=status, errmsg=message)
    call expect_failure('the job is null')
    call xk_plan_for(device, job, plan, status, message)
    call expect_failure('the job is null')
    call xk_tune(device, job, report, stat=status, errmsg=message)
    call expect_failure('the job is null')
    call xk_create(job, 'short  ', 5_c_int64_t, [xk_buffer(xk_in, xk_view(x), split=1, name='x')], &
                   cpu=fail, allow_hybrid=.true.)
    call xk_run(device, job, stat=status, errmsg=message)
    call expect_failure("job 'short', buffer 'x'")
    call xk_create(job, 'failing', 4, [xk_buffer(xk_in, xk_view(x), split=1)], cpu=fail, &
                   allow_hybrid=.true.)
    call xk_run(device, job, stat=status, errmsg=message)
    call expect_failure('returned 42', xk_function_failed)
    latest = xk_last_error()
    call expect(latest%status == xk_function_failed .and. latest%code == 42, latest%message)
    call expect(latest%outputs_partly_written .and. .not. latest%sticky, latest%message)
    call xk_destroy(job)
    call xk_destroy(job)
  end subroutine

  integer(c_int) function fail(c, user) bind(C)
    type(xk_chunk), intent(in) :: c
    type(c_ptr), value :: user
    fail = 42
  end function

  ! An item is a column of 3. Each becomes the sum of its neighbours, times the user's factor.
  integer(c_int) function smooth(c, user) bind(C)
    type(xk_chunk), intent(in) :: c
    type(c_ptr), value :: user
    real(c_double), pointer :: u(:, :), next(:, :), sums(:, :), total, factor
    integer(c_int), pointer :: least, most
    type(c_ptr) :: room

    call c_f_pointer(xk_data(c, 1, shift=-3 * c_sizeof(0d0)), u, [3_c_size_t, c%size + 2])
    call c_f_pointer(xk_data(c, 2), next, [3_c_size_t, c%size])
    call c_f_pointer(xk_data(c, 3), total)
    call c_f_pointer(xk_data(c, 4), least)
    call c_f_pointer(xk_data(c, 5), most)
    call c_f_pointer(user, factor)
    call xk_scratch(c, 24 * c%size, room)
    call c_f_pointer(room, sums, shape(next))
    sums = u(:, :c%size) + u(:, 3:)
    next = factor * sums
    total = sum(next)
    least = int(c%begin) + 1
    most = int(c%begin + c%size)
    smooth = int(mod(c%begin, 5_c_size_t))
  end function

  integer(c_int) function pause_between_runs(user) bind(C)
    type(c_ptr), value :: user
    integer(c_int), pointer :: calls
    call c_f_pointer(user, calls)
    calls = calls + 1_c_int
    pause_between_runs = 0
  end function

  subroutine run_a_stencil(on_host)
    logical, intent(in) :: on_host
    integer, parameter :: n = 3000
    real(c_double), allocatable, target :: u(:, :), next(:, :)
    real(c_double), target :: total, factor
    integer(c_int), target :: least, most, pauses
    type(xk_job) :: job
    type(xk_report) :: report
    character(:), allocatable :: plan

    allocate(u(5, 0:n + 1), next(3, n), source=0d0)
    call random_number(u)
    factor = 2
    call xk_create(job, 'smooth', n, &
                   [xk_buffer(xk_in, xk_view(u(2:4, :)), split=3, halo=[1, 1], ghosts=[1, 1]), &
                    xk_buffer(xk_out, xk_view(next(:, n:1:-1)), split=3, absolute_tolerance=1d-9), &
                    xk_buffer(xk_sum, xk_view(total), relative_tolerance=1d-9), &
                    xk_buffer(xk_min, xk_view(least)), xk_buffer(xk_max, xk_view(most))], &
                   cpu=smooth, user=c_loc(factor), tag='tagged', multiple_of=5, allow_hybrid=.true.)

    if (on_host) then
      pauses = 0
      call xk_tune(device, job, report, budget_seconds=0.3d0, between_runs=pause_between_runs, &
                   user=c_loc(pauses), plans=[character(30) :: in_chunks, 'pinned'])
      call expect(all(next == 0), 'tuning changes nothing')
      call expect(size(report%candidates) == 3 .and. report%baseline_seconds > 0, 'the report')
      call expect(report%candidates(3)%status == 'ok', report%text)
      call expect(index(report%json, '"tagged"') > 0, report%json)
      call xk_plan_for(device, job, plan)
      call expect(plan == report%candidates(1)%plan .and. index(report%text, 'verdict') > 0, plan)
      call xk_tune(device, job, report, once=.true.)
      call expect(size(report%candidates) == 1, 'tuning once')

      call xk_run_async(device, job, plan=in_chunks)
      call xk_synchronize(device)
      call expect(all(next(:, n:1:-1) == 2 * (u(2:4, :n - 1) + u(2:4, 2:))), 'a queued stencil')
    end if

    factor = 4
    call xk_run(device, job, in_chunks)
    call expect(all(next(:, n:1:-1) == 4 * (u(2:4, :n - 1) + u(2:4, 2:))), 'a stencil')
    call expect(abs(total / sum(next) - 1) < 1d-9 .and. least == 1 .and. most == n, 'reductions')
    if (on_host) call expect(pauses > 0, 'the step between runs')
    call xk_destroy(job)
  end subroutine

end module

program run_checks
  use checks
  implicit none
  character(20) :: word
  type(xk_job) :: no_job
  real :: x

  call get_command_argument(1, word)
  if (word == 'stop-in-copy') call xk_copy(device, 1.0, x)
  if (word == 'stop-in-run') call xk_run(device, no_job, errmsg=message)

  call xk_create(device, merge(xk_host_device, xk_current_device, word == 'host'), cache_dir='')
  in_chunks = merge('pipelined:chunk=4KiB   ', 'hybrid:chunk=4k,cpu=all', word == 'host')
  call xk_allocate(device, xk_device, 2_c_size_t**20, memory)
  call copy_sections()
  call copy_without_temporaries()
  call copy_components()
  call copy_kinds()
  call use_pinned_memory()
  call refuse_mistakes()
  call run_a_stencil(word == 'host')
  call xk_free(memory)
  call xk_destroy(device)
  print '(a)', 'passed'
end program
