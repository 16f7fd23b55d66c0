! xferkit for Fortran 2018, over <xferkit/xferkit.h>. docs/fortran.md is the manual.
!
! A subroutine that can fail takes `stat` and `errmsg`, as `allocate` does: without `stat`, a
! failure stops the program. Compile this file together with xferkit_arrays.c; it includes the
! .inc files beside it.

module xferkit
  use, intrinsic :: iso_c_binding
  implicit none
  private

  public :: xk_context, xk_view, xk_buffer, xk_chunk, xk_function, xk_job, xk_candidate, xk_report
  public :: xk_error, xk_last_error, xk_create, xk_destroy, xk_context_stream, xk_synchronize
  public :: xk_allocate, xk_free, xk_register, xk_unregister, xk_copy, xk_copy_async
  public :: xk_data, xk_scratch, xk_run, xk_run_async, xk_plan_for, xk_tune, xk_export_decisions
  public :: xk_temporary, xk_next, xk_set_steps, xk_progress
  public :: xk_kept, xk_keep, xk_keep_part, xk_kept_data, xk_kept_bytes, xk_update, xk_fetch

  integer, parameter, public :: xk_ok = 0, xk_invalid_argument = 1, xk_no_device = 2, &
    xk_unsupported = 3, xk_out_of_memory = 4, xk_device_failure = 5, xk_wrong_result = 7, &
    xk_bad_file = 8, xk_function_failed = 9, xk_other_failure = 10
  integer, parameter, public :: xk_current_device = -1, xk_host_device = -2
  integer, parameter, public :: xk_pinned = -101, xk_device = -102, xk_managed = -103
  integer, parameter, public :: xk_in = 1, xk_out = 2, xk_inout = 3, xk_copy_of = 4, xk_sum = 5, &
    xk_min = 6, xk_max = 7, xk_state = 10
  integer, parameter, public :: xk_time = 0, xk_energy = 1, xk_edp = 2, xk_eds = 3

  ! The kinds in an xk_type of xferkit.h.
  integer(c_int), parameter :: integers = 1, reals = 3, complexes = 5, others = 6
  integer, parameter :: temporary_role = 11

  !> A failure. `code` is the `cudaError_t` of a failed CUDA call, or what your function returned.
  type :: xk_error
    character(:), allocatable :: message
    integer :: status = xk_ok, code = 0
    logical :: sticky = .false.  !< CUDA is unusable until the process ends.
    logical :: outputs_partly_written = .false.  !< If not, the job's buffers are as they were.
  end type

  !> One device, with its streams, threads, staging memory and decisions. Make one and keep it.
  !> `handle` is C's `xk_context*`. Assignment makes no new context, so destroy only one copy.
  type, bind(C) :: xk_context
    type(c_ptr) :: handle = c_null_ptr
  end type

  !> Items, the buffers they live in, and the functions that work on a chunk of them.
  !> `handle` is C's `xk_job*`.
  type, bind(C) :: xk_job
    type(c_ptr) :: handle = c_null_ptr
  end type

  !> A host array of which all or a part stays on the device. `handle` is C's `xk_kept*`.
  type, bind(C) :: xk_kept
    type(c_ptr) :: handle = c_null_ptr
  end type

  !> The elements of an array or a section, in array element order. It holds their addresses.
  type, bind(C) :: xk_view
    integer(c_int64_t), private :: opaque(24) = 0
  end type

  !> The items that one call of a job's function works on: from `begin + 1` to `begin + size`, out
  !> of `total`. All GPU work goes to `stream`, a `cudaStream_t`. `step` counts from 0.
  type, bind(C) :: xk_chunk
    integer(c_size_t) :: begin, size, total
    type(c_ptr) :: stream
    type(c_ptr), private :: parts
    integer(c_size_t), private :: part_count
    integer(c_size_t) :: step
    type(c_ptr), private :: next
  end type

  !> One plan's showing. `status` is ok, unverified, skipped, wrong or failed.
  type :: xk_candidate
    character(:), allocatable :: plan, status, reason
    real(c_double) :: median_seconds = 0
    integer(c_size_t) :: scaled_from_items = 0
  end type

  !> What tuning found. The candidates start with the winner.
  type :: xk_report
    character(:), allocatable :: text, json
    type(xk_candidate), allocatable :: candidates(:)
    real(c_double) :: baseline_seconds = 0, kernel_seconds = 0, floor_seconds = 0
    real(c_double) :: untuned_seconds = 0
  end type

  include 'xferkit_c.inc'

  !> How a job uses a view.
  type :: xk_buffer
    private
    type(c_buffer) :: declared
    character(64) :: name = ''
  end type

  !> Keeps a text for C while a call lasts.
  type :: c_text
    character(:, c_char), allocatable :: characters
  end type

  abstract interface
    !> Works on a chunk. Any result but 0 ends the run with `xk_function_failed`.
    integer(c_int) function xk_function(chunk, user) bind(C)
      import
      type(xk_chunk), intent(in) :: chunk
      type(c_ptr), value :: user
    end function

    !> Told how many steps' worth of work has ended. Any result but 0 stops the run.
    integer(c_int) function xk_progress(done, steps, user) bind(C)
      import
      integer(c_size_t), value :: done, steps
      type(c_ptr), value :: user
    end function

    integer(c_int) function step_between_runs(user) bind(C)
      import
      type(c_ptr), value :: user
    end function
  end interface

  interface xk_create
    module procedure create_context, create_job, create_job_int32
  end interface

  interface xk_destroy
    module procedure destroy_context, destroy_job, destroy_kept
  end interface

  interface xk_buffer
    module procedure new_buffer
  end interface

  ! Neither generic below may be bind(C): gfortran 12 then moves the base address of an allocatable
  ! array when it passes a component of it.

  !> `xk_view(array)`, or `xk_view(first_element, count, byte_stride)`. The argument is a pointer so
  !> that the compiler insists on TARGET, and refuses what would be a temporary: a view outlives
  !> this call, and its elements change in others. ASYNCHRONOUS rules out vector subscripts.
  interface xk_view
    module procedure view_i8, view_i16, view_i32, view_i64, view_r32, view_r64, view_c32, view_c64
    module procedure view_of_bytes, view_of_kept
  end interface

  !> A blocking copy between two arrays or two views, ordered as `cudaMemcpy` is. It takes no array
  !> of a derived type, whose allocatable components would end up with two owners.
  interface xk_copy
    module procedure copy_i8, copy_i16, copy_i32, copy_i64, copy_r32, copy_r64, copy_c32, copy_c64
    module procedure copy_logical, copy_views
  end interface

contains

  ! Contexts

  !> `device` is CUDA's number for a GPU, `xk_host_device`, or by default `xk_current_device`.
  !> A context that was in `context` is destroyed first.
  subroutine create_context(context, device, threads, host_limit, pinned_limit, device_limit, &
                            managed_limit, cache_dir, frozen_decisions, online_tuning, stat, errmsg)
    type(xk_context), intent(inout) :: context
    integer, intent(in), optional :: device, threads
    integer(c_size_t), intent(in), optional :: host_limit, pinned_limit, device_limit, managed_limit
    character(*), intent(in), optional :: cache_dir, frozen_decisions
    logical, intent(in), optional :: online_tuning
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_context_options) :: options
    type(c_text), target :: texts(2)
    integer(c_int) :: chosen

    chosen = xk_current_device
    if (present(device)) chosen = int(device, c_int)
    options%struct_size = c_sizeof(options)
    if (present(threads)) options%threads = threads
    if (present(host_limit)) options%host_limit = host_limit
    if (present(pinned_limit)) options%pinned_limit = pinned_limit
    if (present(device_limit)) options%device_limit = device_limit
    if (present(managed_limit)) options%managed_limit = managed_limit
    options%cache_dir = to_c(cache_dir, texts(1))
    options%frozen_decisions = to_c(frozen_decisions, texts(2))
    options%flags = flag(online_tuning, 1)
    call destroy_context(context)
    call check(c_context_create(chosen, options, context%handle), stat, errmsg)
  end subroutine

  !> Waits for asynchronous calls, and drops their errors.
  subroutine destroy_context(context)
    type(xk_context), intent(inout) :: context
    call c_context_destroy(context%handle)
    context%handle = c_null_ptr
  end subroutine

  !> The stream of every chunk, for binding library handles or queues once.
  subroutine xk_context_stream(context, stream, stat, errmsg)
    type(xk_context), intent(in) :: context
    type(c_ptr), intent(out) :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_context_stream(context%handle, stream), stat, errmsg)
  end subroutine

  !> Blocks until every asynchronous call so far has ended, and reports their first failure, once.
  subroutine xk_synchronize(context, stat, errmsg)
    type(xk_context), intent(in) :: context
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_synchronize(context%handle), stat, errmsg)
  end subroutine

  include 'xferkit_memory.inc'
  include 'xferkit_types.inc'
  include 'xferkit_jobs.inc'

  ! Errors

  !> The calling thread's latest failure.
  type(xk_error) function xk_last_error() result(latest)
    type(c_error), pointer :: found

    call c_f_pointer(c_last_error(), found)
    call from_c(found%message, latest%message)
    latest%status = found%status
    latest%code = found%code
    latest%sticky = found%sticky /= 0
    latest%outputs_partly_written = found%outputs_partly_written /= 0
  end function

  subroutine check(status, stat, errmsg)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(xk_error) :: latest

    if (present(stat)) stat = status
    if (status == xk_ok) return
    latest = xk_last_error()
    if (.not. present(stat)) error stop 'xferkit: ' // latest%message
    if (present(errmsg)) errmsg = latest%message
  end subroutine

  ! Between the two languages

  !> Without trailing blanks; null if it is absent.
  type(c_ptr) function to_c(text, storage)
    character(*), intent(in), optional :: text
    type(c_text), target, intent(out) :: storage

    to_c = c_null_ptr
    if (.not. present(text)) return
    storage%characters = trim(text) // c_null_char
    to_c = c_loc(storage%characters)
  end function

  ! Not a function: gfortran keeps the length of such a result in a variable that threads share.
  subroutine from_c(address, text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable, intent(out) :: text
    character(kind=c_char), pointer :: characters(:)
    integer :: i

    call c_f_pointer(address, characters, [strlen(address)])
    allocate(character(size(characters)) :: text)
    do i = 1, size(characters)
      text(i:i) = characters(i)
    end do
  end subroutine

  type(c_ptr) function or_null(address)
    type(c_ptr), intent(in), optional :: address
    or_null = c_null_ptr
    if (present(address)) or_null = address
  end function

  integer function flag(wanted, bit)
    logical, intent(in), optional :: wanted
    integer, intent(in) :: bit
    flag = 0
    if (present(wanted)) flag = merge(bit, 0, wanted)
  end function

end module
