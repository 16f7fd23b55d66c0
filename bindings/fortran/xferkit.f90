! xferkit for Fortran 2018, over <xferkit/xferkit.h>. docs/fortran.md is the manual.
!
! A subroutine that can fail takes `stat` and `errmsg`, as `allocate` does: without `stat`, a
! failure stops the program. Compile this file together with xferkit_arrays.c.

module xferkit
  use, intrinsic :: iso_c_binding
  implicit none
  private

  public :: xk_context, xk_view, xk_buffer, xk_chunk, xk_function, xk_job, xk_candidate, xk_report
  public :: xk_error, xk_last_error, xk_create, xk_destroy, xk_context_stream, xk_synchronize
  public :: xk_allocate, xk_free, xk_register, xk_unregister, xk_copy, xk_copy_async
  public :: xk_data, xk_scratch, xk_run, xk_run_async, xk_plan_for, xk_tune, xk_export_decisions

  integer, parameter, public :: xk_ok = 0, xk_invalid_argument = 1, xk_no_device = 2, &
    xk_unsupported = 3, xk_out_of_memory = 4, xk_device_failure = 5, xk_wrong_result = 7, &
    xk_bad_file = 8, xk_function_failed = 9, xk_other_failure = 10
  integer, parameter, public :: xk_current_device = -1, xk_host_device = -2
  integer, parameter, public :: xk_pinned = -101, xk_device = -102, xk_managed = -103
  integer, parameter, public :: xk_in = 1, xk_out = 2, xk_inout = 3, xk_copy_of = 4, xk_sum = 5, &
    xk_min = 6, xk_max = 7
  integer, parameter, public :: xk_time = 0, xk_energy = 1, xk_edp = 2, xk_eds = 3

  ! The kinds in an xk_type of xferkit.h.
  integer(c_int), parameter :: integers = 1, reals = 3, complexes = 5, others = 6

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

  !> The elements of an array or a section, in array element order. It holds their addresses.
  type, bind(C) :: xk_view
    integer(c_int64_t), private :: opaque(24) = 0
  end type

  !> The items that one call of a job's function works on: from `begin + 1` to `begin + size`, out
  !> of `total`. All GPU work goes to `stream`, a `cudaStream_t`.
  type, bind(C) :: xk_chunk
    integer(c_size_t) :: begin, size, total
    type(c_ptr) :: stream
    type(c_ptr), private :: parts
    integer(c_size_t), private :: part_count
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

  ! The structs of xferkit.h.

  type, bind(C) :: c_error
    type(c_ptr) :: message
    integer(c_int) :: status, code, sticky, outputs_partly_written
  end type

  type, bind(C) :: c_context_options
    integer(c_size_t) :: struct_size = 0, threads = 0
    integer(c_size_t) :: host_limit = 0, pinned_limit = 0, device_limit = 0, managed_limit = 0
    type(c_ptr) :: cache_dir = c_null_ptr, frozen_decisions = c_null_ptr
    integer(c_int64_t) :: flags = 0
  end type

  type, bind(C) :: c_buffer
    integer(c_size_t) :: struct_size = 0
    integer(c_int) :: role = 0
    type(xk_view) :: view
    integer(c_size_t) :: split = 0
    type(xk_view) :: split_at
    integer(c_size_t) :: halo(2) = 0, ghosts(2) = 0
    real(c_double) :: relative_tolerance = 0, absolute_tolerance = 0
    type(c_ptr) :: name = c_null_ptr, identity = c_null_ptr
    type(c_funptr) :: combine = c_null_funptr
    type(c_ptr) :: appended = c_null_ptr
    integer(c_size_t) :: at_most = 0
    integer(c_int64_t) :: flags = 0
  end type

  type, bind(C) :: c_part
    type(c_ptr) :: data
    integer(c_size_t) :: first, count
    type(c_ptr) :: appended
  end type

  type, bind(C) :: c_job_description
    integer(c_size_t) :: struct_size = 0
    type(c_ptr) :: name = c_null_ptr
    integer(c_size_t) :: items = 0
    type(c_ptr) :: buffers = c_null_ptr
    integer(c_size_t) :: buffer_count = 0
    type(c_funptr) :: gpu = c_null_funptr, cpu = c_null_funptr
    type(c_ptr) :: user = c_null_ptr
    type(c_funptr) :: reset = c_null_funptr
    type(c_ptr) :: tag = c_null_ptr
    integer(c_size_t) :: multiple_of = 0
    integer(c_int64_t) :: flags = 0
  end type

  type, bind(C) :: c_tune_options
    integer(c_size_t) :: struct_size = 0
    real(c_double) :: budget_seconds = 0
    integer(c_int) :: objective = 0
    type(c_ptr) :: plans = c_null_ptr
    integer(c_size_t) :: plan_count = 0
    type(c_funptr) :: progress = c_null_funptr, between_runs = c_null_funptr
    type(c_ptr) :: user = c_null_ptr
    integer(c_int64_t) :: flags = 0
  end type

  type, bind(C) :: c_candidate
    type(c_ptr) :: plan, status, reason
    real(c_double) :: median_seconds
    integer(c_size_t) :: scaled_from_items
  end type

  type, bind(C) :: c_report
    type(c_ptr) :: text, json, candidates
    integer(c_size_t) :: candidate_count
    real(c_double) :: baseline_seconds, kernel_seconds, floor_seconds, untuned_seconds
  end type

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

    integer(c_int) function step_between_runs(user) bind(C)
      import
      type(c_ptr), value :: user
    end function
  end interface

  interface xk_create
    module procedure create_context, create_job, create_job_int32
  end interface

  interface xk_destroy
    module procedure destroy_context, destroy_job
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
    module procedure view_of_bytes
  end interface

  !> A blocking copy between two arrays or two views, ordered as `cudaMemcpy` is. It takes no array
  !> of a derived type, whose allocatable components would end up with two owners.
  interface xk_copy
    module procedure copy_i8, copy_i16, copy_i32, copy_i64, copy_r32, copy_r64, copy_c32, copy_c64
    module procedure copy_logical, copy_views
  end interface

  ! In xferkit_arrays.c.
  interface
    integer(c_size_t) function xk_fortran_span(array)
      import
      type(*), intent(in) :: array(..)
    end function
    type(xk_view) function xk_fortran_view(array, span, kind, bytes, count, byte_stride) bind(C)
      import
      type(*), target :: array(..)
      integer(c_size_t), value :: span, bytes
      integer(c_int), value :: kind
      integer(c_size_t), intent(in), optional :: count, byte_stride
    end function
    type(xk_view) function xk_fortran_side(array, span, kind, bytes, other) bind(C)
      import
      type(*), target :: array(..), other(..)
      integer(c_size_t), value :: span, bytes
      integer(c_int), value :: kind
    end function
    type(xk_view) function xk_fortran_bytes(first, count, bytes, byte_stride) bind(C)
      import
      type(c_ptr), value :: first
      integer(c_size_t), value :: count, bytes
      integer(c_size_t), intent(in), optional :: byte_stride
    end function
  end interface

  interface
    type(c_ptr) function c_last_error() bind(C, name='xk_last_error')
      import
    end function
    integer(c_int) function c_context_create(device, options, context) &
        bind(C, name='xk_context_create')
      import
      integer(c_int), value :: device
      type(c_context_options), intent(in) :: options
      type(c_ptr), intent(out) :: context
    end function
    subroutine c_context_destroy(context) bind(C, name='xk_context_destroy')
      import
      type(c_ptr), value :: context
    end subroutine
    integer(c_int) function c_context_stream(context, stream) bind(C, name='xk_context_stream')
      import
      type(c_ptr), value :: context
      type(c_ptr), intent(out) :: stream
    end function
    integer(c_int) function c_synchronize(context) bind(C, name='xk_synchronize')
      import
      type(c_ptr), value :: context
    end function
    integer(c_int) function c_allocate(context, kind, bytes, data) bind(C, name='xk_allocate')
      import
      type(c_ptr), value :: context
      integer(c_int), value :: kind
      integer(c_size_t), value :: bytes
      type(c_ptr), intent(out) :: data
    end function
    integer(c_int) function c_free(data) bind(C, name='xk_free')
      import
      type(c_ptr), value :: data
    end function
    integer(c_int) function c_register(context, data, bytes) bind(C, name='xk_register')
      import
      type(c_ptr), value :: context, data
      integer(c_size_t), value :: bytes
    end function
    integer(c_int) function c_unregister(data) bind(C, name='xk_unregister')
      import
      type(c_ptr), value :: data
    end function
    integer(c_int) function c_copy(context, from, to) bind(C, name='xk_copy')
      import
      type(c_ptr), value :: context
      type(xk_view), value :: from, to
    end function
    integer(c_int) function c_copy_async(context, from, to, stream) bind(C, name='xk_copy_async')
      import
      type(c_ptr), value :: context, stream
      type(xk_view), value :: from, to
    end function
    integer(c_int) function c_scratch(chunk, bytes, data) bind(C, name='xk_scratch')
      import
      type(xk_chunk), intent(in) :: chunk
      integer(c_size_t), value :: bytes
      type(c_ptr), intent(out) :: data
    end function
    integer(c_int) function c_job_create(description, job) bind(C, name='xk_job_create')
      import
      type(c_job_description), intent(in) :: description
      type(c_ptr), intent(out) :: job
    end function
    subroutine c_job_destroy(job) bind(C, name='xk_job_destroy')
      import
      type(c_ptr), value :: job
    end subroutine
    integer(c_int) function c_run(context, job, plan) bind(C, name='xk_run')
      import
      type(c_ptr), value :: context, job, plan
    end function
    integer(c_int) function c_run_async(context, job, plan, stream) bind(C, name='xk_run_async')
      import
      type(c_ptr), value :: context, job, plan, stream
    end function
    integer(c_int) function c_plan_for(context, job, plan, capacity) bind(C, name='xk_plan_for')
      import
      type(c_ptr), value :: context, job, plan
      integer(c_size_t), value :: capacity
    end function
    integer(c_int) function c_tune(context, job, options, report) bind(C, name='xk_tune')
      import
      type(c_ptr), value :: context, job
      type(c_tune_options), intent(in) :: options
      type(c_ptr), intent(out) :: report
    end function
    integer(c_int) function c_tune_once(context, job, options, report) bind(C, name='xk_tune_once')
      import
      type(c_ptr), value :: context, job
      type(c_tune_options), intent(in) :: options
      type(c_ptr), intent(out) :: report
    end function
    subroutine c_report_destroy(report) bind(C, name='xk_report_destroy')
      import
      type(c_ptr), value :: report
    end subroutine
    integer(c_int) function c_export_decisions(context, path) bind(C, name='xk_export_decisions')
      import
      type(c_ptr), value :: context, path
    end function
    integer(c_size_t) function strlen(text) bind(C)
      import
      type(c_ptr), value :: text
    end function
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

  ! Memory and copies

  !> Memory of the kind `xk_pinned`, `xk_device` or `xk_managed`, for `c_f_pointer`.
  subroutine xk_allocate(context, kind, bytes, data, stat, errmsg)
    type(xk_context), intent(in) :: context
    integer, intent(in) :: kind
    integer(c_size_t), intent(in) :: bytes
    type(c_ptr), intent(out) :: data
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_allocate(context%handle, int(kind, c_int), bytes, data), stat, errmsg)
  end subroutine

  subroutine xk_free(data, stat, errmsg)
    type(c_ptr), intent(in) :: data
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_free(data), stat, errmsg)
  end subroutine

  !> Pins host memory until `xk_unregister`, which must come before it is deallocated.
  subroutine xk_register(context, data, bytes, stat, errmsg)
    type(xk_context), intent(in) :: context
    type(c_ptr), intent(in) :: data
    integer(c_size_t), intent(in) :: bytes
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_register(context%handle, data, bytes), stat, errmsg)
  end subroutine

  subroutine xk_unregister(data, stat, errmsg)
    type(c_ptr), intent(in) :: data
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_unregister(data), stat, errmsg)
  end subroutine

  !> Elements of any other type, which move bit by bit. Without `byte_stride` they lie together.
  type(xk_view) function view_of_bytes(data, count, element_bytes, byte_stride)
    type(c_ptr), intent(in) :: data
    integer(c_size_t), intent(in) :: count, element_bytes
    integer(c_size_t), intent(in), optional :: byte_stride
    view_of_bytes = xk_fortran_bytes(data, count, element_bytes, byte_stride)
  end function

  subroutine copy_views(context, source, destination, stat, errmsg)
    type(xk_context), intent(in) :: context
    type(xk_view), intent(in) :: source, destination
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_copy(context%handle, source, destination), stat, errmsg)
  end subroutine

  !> A copy that is ordered by a stream, or by the legacy default stream. Both sides must live, and
  !> be left alone, until the stream has got past it.
  subroutine xk_copy_async(context, source, destination, stream, stat, errmsg)
    type(xk_context), intent(in) :: context
    type(xk_view), intent(in) :: source, destination
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_copy_async(context%handle, source, destination, or_null(stream)), stat, errmsg)
  end subroutine

  ! Jobs

  !> `split` is the number of elements in an item. `halo` and `ghosts` count the items before and
  !> after.
  type(xk_buffer) function new_buffer(role, view, split, halo, ghosts, relative_tolerance, &
                                      absolute_tolerance, no_mapping, stays_on_device, name)
    integer, intent(in) :: role
    type(xk_view), intent(in) :: view
    integer, intent(in), optional :: split, halo(2), ghosts(2)
    real(c_double), intent(in), optional :: relative_tolerance, absolute_tolerance
    logical, intent(in), optional :: no_mapping, stays_on_device
    character(*), intent(in), optional :: name
    type(c_buffer) :: declared

    declared%struct_size = c_sizeof(declared)
    declared%role = int(role, c_int)
    declared%view = view
    if (present(split)) declared%split = split
    if (present(halo)) declared%halo = halo
    if (present(ghosts)) declared%ghosts = ghosts
    if (present(relative_tolerance)) declared%relative_tolerance = relative_tolerance
    if (present(absolute_tolerance)) declared%absolute_tolerance = absolute_tolerance
    declared%flags = flag(no_mapping, 1) + flag(stays_on_device, 2)
    new_buffer%declared = declared
    if (present(name)) new_buffer%name = name
  end function

  !> `user` is passed to the functions. A job that was in `job` is destroyed first.
  subroutine create_job(job, name, items, buffers, gpu, cpu, user, tag, multiple_of, &
                        allow_hybrid, stat, errmsg)
    type(xk_job), intent(inout) :: job
    character(*), intent(in) :: name
    integer(c_int64_t), intent(in) :: items
    type(xk_buffer), intent(in) :: buffers(:)
    procedure(xk_function), optional :: gpu, cpu
    type(c_ptr), intent(in), optional :: user
    character(*), intent(in), optional :: tag
    integer, intent(in), optional :: multiple_of
    logical, intent(in), optional :: allow_hybrid
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_job_description) :: description
    type(c_buffer), target :: declared(size(buffers))
    type(c_text), target :: texts(2), names(size(buffers))
    integer :: i

    do i = 1, size(buffers)
      declared(i) = buffers(i)%declared
      declared(i)%name = to_c(buffers(i)%name, names(i))
    end do
    description%struct_size = c_sizeof(description)
    description%name = to_c(name, texts(1))
    description%items = items
    if (size(buffers) > 0) description%buffers = c_loc(declared)
    description%buffer_count = size(buffers)
    if (present(gpu)) description%gpu = c_funloc(gpu)
    if (present(cpu)) description%cpu = c_funloc(cpu)
    description%user = or_null(user)
    description%tag = to_c(tag, texts(2))
    if (present(multiple_of)) description%multiple_of = multiple_of
    description%flags = flag(allow_hybrid, 1)
    call destroy_job(job)
    call check(c_job_create(description, job%handle), stat, errmsg)
  end subroutine

  subroutine create_job_int32(job, name, items, buffers, gpu, cpu, user, tag, multiple_of, &
                              allow_hybrid, stat, errmsg)
    type(xk_job), intent(inout) :: job
    character(*), intent(in) :: name
    integer(c_int32_t), intent(in) :: items
    type(xk_buffer), intent(in) :: buffers(:)
    procedure(xk_function), optional :: gpu, cpu
    type(c_ptr), intent(in), optional :: user
    character(*), intent(in), optional :: tag
    integer, intent(in), optional :: multiple_of
    logical, intent(in), optional :: allow_hybrid
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call create_job(job, name, int(items, c_int64_t), buffers, gpu, cpu, user, tag, multiple_of, &
                    allow_hybrid, stat, errmsg)
  end subroutine

  subroutine destroy_job(job)
    type(xk_job), intent(inout) :: job
    call c_job_destroy(job%handle)
    job%handle = c_null_ptr
  end subroutine

  !> Where a buffer starts, counted from 1; if it is split, where the chunk's first item does.
  !> `shift` moves that by so many bytes, as to the start of a halo.
  type(c_ptr) function xk_data(chunk, buffer, shift)
    type(xk_chunk), intent(in) :: chunk
    integer, intent(in) :: buffer
    integer(c_size_t), intent(in), optional :: shift
    type(c_part), pointer :: parts(:)

    if (buffer < 1 .or. buffer > chunk%part_count) error stop 'xferkit: the job has no such buffer'
    call c_f_pointer(chunk%parts, parts, [chunk%part_count])
    xk_data = parts(buffer)%data
    if (present(shift)) xk_data = transfer(transfer(xk_data, 0_c_intptr_t) + shift, xk_data)
  end function

  !> Uninitialised memory where the function computes, which lives until the chunk's work ends.
  subroutine xk_scratch(chunk, bytes, data, stat, errmsg)
    type(xk_chunk), intent(in) :: chunk
    integer(c_size_t), intent(in) :: bytes
    type(c_ptr), intent(out) :: data
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_scratch(chunk, bytes, data), stat, errmsg)
  end subroutine

  !> Runs the job once, and blocks until the results are back: by `plan`, or by the remembered
  !> winner, or by a sound default.
  subroutine xk_run(context, job, plan, stat, errmsg)
    type(xk_context), intent(in) :: context
    type(xk_job), intent(in) :: job
    character(*), intent(in), optional :: plan
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_text), target :: text
    call check(c_run(context%handle, job%handle, to_c(plan, text)), stat, errmsg)
  end subroutine

  !> Calls the job's `gpu` function now, and leaves the work queued on a stream.
  subroutine xk_run_async(context, job, stream, plan, stat, errmsg)
    type(xk_context), intent(in) :: context
    type(xk_job), intent(in) :: job
    type(c_ptr), intent(in), optional :: stream
    character(*), intent(in), optional :: plan
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_text), target :: text
    call check(c_run_async(context%handle, job%handle, to_c(plan, text), or_null(stream)), &
               stat, errmsg)
  end subroutine

  !> The plan that `xk_run` would use now.
  subroutine xk_plan_for(context, job, plan, stat, errmsg)
    type(xk_context), intent(in) :: context
    type(xk_job), intent(in) :: job
    character(:), allocatable, intent(out) :: plan
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(kind=c_char), target :: text(4096)
    type(c_ptr) :: address

    text(1) = c_null_char
    address = c_loc(text)  ! As an argument, gfortran 12 would pass a length along with it.
    call check(c_plan_for(context%handle, job%handle, address, c_sizeof(text)), stat, errmsg)
    call from_c(address, plan)
  end subroutine

  ! Tuning

  !> Runs the job many times, every way that is valid, checks that the results agree, and remembers
  !> the best plan. The buffers stay as they were. With `once`, a stored decision is enough.
  !> `between_runs(user)` is called before each sample, and is not timed. Any result but 0 ends
  !> the tuning with `xk_function_failed`.
  subroutine xk_tune(context, job, report, once, budget_seconds, plans, objective, exhaustive, &
                     cold_cache, between_runs, user, stat, errmsg)
    type(xk_context), intent(in) :: context
    type(xk_job), intent(in) :: job
    type(xk_report), intent(out), optional :: report
    logical, intent(in), optional :: once, exhaustive, cold_cache
    real(c_double), intent(in), optional :: budget_seconds
    character(*), intent(in), optional :: plans(:)
    integer, intent(in), optional :: objective
    procedure(step_between_runs), optional :: between_runs
    type(c_ptr), intent(in), optional :: user
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_tune_options) :: options
    type(c_text), allocatable, target :: texts(:)
    type(c_ptr), allocatable, target :: addresses(:)
    type(c_ptr) :: found
    integer(c_size_t) :: i

    options%struct_size = c_sizeof(options)
    if (present(budget_seconds)) options%budget_seconds = budget_seconds
    if (present(objective)) options%objective = int(objective, c_int)
    if (present(plans)) options%plan_count = size(plans)
    allocate(texts(options%plan_count), addresses(options%plan_count))
    do i = 1, options%plan_count
      addresses(i) = to_c(plans(i), texts(i))
    end do
    if (options%plan_count > 0) options%plans = c_loc(addresses)
    if (present(between_runs)) options%between_runs = c_funloc(between_runs)
    options%user = or_null(user)
    options%flags = flag(exhaustive, 1) + flag(cold_cache, 2) + 4  ! XK_FOR_FORTRAN

    if (flag(once, 1) /= 0) then
      call check(c_tune_once(context%handle, job%handle, options, found), stat, errmsg)
    else
      call check(c_tune(context%handle, job%handle, options, found), stat, errmsg)
    end if
    if (present(report) .and. c_associated(found)) call read_report(found, report)
    call c_report_destroy(found)
  end subroutine

  subroutine read_report(address, report)
    type(c_ptr), intent(in) :: address
    type(xk_report), intent(inout) :: report
    type(c_report), pointer :: found
    type(c_ptr), pointer :: rows(:)
    type(c_candidate), pointer :: row
    integer :: i

    call c_f_pointer(address, found)
    call from_c(found%text, report%text)
    call from_c(found%json, report%json)
    report%baseline_seconds = found%baseline_seconds
    report%kernel_seconds = found%kernel_seconds
    report%floor_seconds = found%floor_seconds
    report%untuned_seconds = found%untuned_seconds
    call c_f_pointer(found%candidates, rows, [found%candidate_count])
    allocate(report%candidates(size(rows)))
    do i = 1, size(rows)
      call c_f_pointer(rows(i), row)
      call from_c(row%plan, report%candidates(i)%plan)
      call from_c(row%status, report%candidates(i)%status)
      call from_c(row%reason, report%candidates(i)%reason)
      report%candidates(i)%median_seconds = row%median_seconds
      report%candidates(i)%scaled_from_items = row%scaled_from_items
    end do
  end subroutine

  !> Writes the decisions that this context has made or followed to one file.
  subroutine xk_export_decisions(context, path, stat, errmsg)
    type(xk_context), intent(in) :: context
    character(*), intent(in) :: path
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_text), target :: text
    call check(c_export_decisions(context%handle, to_c(path, text)), stat, errmsg)
  end subroutine

  ! One procedure for each type

  type(xk_view) function view_of(array, kind, bits, count, byte_stride)
    type(*), target :: array(..)
    integer(c_int), intent(in) :: kind
    integer, intent(in) :: bits
    integer(c_size_t), intent(in), optional :: count, byte_stride
    view_of = xk_fortran_view(array, xk_fortran_span(array), kind, int(bits / 8, c_size_t), count, &
                              byte_stride)
  end function

  subroutine copy_arrays(context, from, to, kind, bits, stat, errmsg)
    type(xk_context), intent(in) :: context
    type(*), target :: from(..), to(..)
    integer(c_int), intent(in) :: kind
    integer, intent(in) :: bits
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_size_t) :: bytes

    bytes = bits / 8
    call copy_views(context, xk_fortran_side(from, xk_fortran_span(from), kind, bytes, to), &
                    xk_fortran_side(to, xk_fortran_span(to), kind, bytes, from), stat, errmsg)
  end subroutine

  type(xk_view) function view_i8(array, count, byte_stride)
    integer(c_int8_t), pointer, asynchronous, intent(in) :: array(..)
    integer(c_size_t), intent(in), optional :: count, byte_stride
    view_i8 = view_of(array, integers, storage_size(array), count, byte_stride)
  end function

  type(xk_view) function view_i16(array, count, byte_stride)
    integer(c_int16_t), pointer, asynchronous, intent(in) :: array(..)
    integer(c_size_t), intent(in), optional :: count, byte_stride
    view_i16 = view_of(array, integers, storage_size(array), count, byte_stride)
  end function

  type(xk_view) function view_i32(array, count, byte_stride)
    integer(c_int32_t), pointer, asynchronous, intent(in) :: array(..)
    integer(c_size_t), intent(in), optional :: count, byte_stride
    view_i32 = view_of(array, integers, storage_size(array), count, byte_stride)
  end function

  type(xk_view) function view_i64(array, count, byte_stride)
    integer(c_int64_t), pointer, asynchronous, intent(in) :: array(..)
    integer(c_size_t), intent(in), optional :: count, byte_stride
    view_i64 = view_of(array, integers, storage_size(array), count, byte_stride)
  end function

  type(xk_view) function view_r32(array, count, byte_stride)
    real(c_float), pointer, asynchronous, intent(in) :: array(..)
    integer(c_size_t), intent(in), optional :: count, byte_stride
    view_r32 = view_of(array, reals, storage_size(array), count, byte_stride)
  end function

  type(xk_view) function view_r64(array, count, byte_stride)
    real(c_double), pointer, asynchronous, intent(in) :: array(..)
    integer(c_size_t), intent(in), optional :: count, byte_stride
    view_r64 = view_of(array, reals, storage_size(array), count, byte_stride)
  end function

  type(xk_view) function view_c32(array, count, byte_stride)
    complex(c_float_complex), pointer, asynchronous, intent(in) :: array(..)
    integer(c_size_t), intent(in), optional :: count, byte_stride
    view_c32 = view_of(array, complexes, storage_size(array), count, byte_stride)
  end function

  type(xk_view) function view_c64(array, count, byte_stride)
    complex(c_double_complex), pointer, asynchronous, intent(in) :: array(..)
    integer(c_size_t), intent(in), optional :: count, byte_stride
    view_c64 = view_of(array, complexes, storage_size(array), count, byte_stride)
  end function

  subroutine copy_i8(context, source, destination, stat, errmsg)
    type(xk_context), intent(in) :: context
    integer(c_int8_t), intent(in) :: source(..)
    integer(c_int8_t), intent(inout) :: destination(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call copy_arrays(context, source, destination, integers, storage_size(source), stat, errmsg)
  end subroutine

  subroutine copy_i16(context, source, destination, stat, errmsg)
    type(xk_context), intent(in) :: context
    integer(c_int16_t), intent(in) :: source(..)
    integer(c_int16_t), intent(inout) :: destination(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call copy_arrays(context, source, destination, integers, storage_size(source), stat, errmsg)
  end subroutine

  subroutine copy_i32(context, source, destination, stat, errmsg)
    type(xk_context), intent(in) :: context
    integer(c_int32_t), intent(in) :: source(..)
    integer(c_int32_t), intent(inout) :: destination(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call copy_arrays(context, source, destination, integers, storage_size(source), stat, errmsg)
  end subroutine

  subroutine copy_i64(context, source, destination, stat, errmsg)
    type(xk_context), intent(in) :: context
    integer(c_int64_t), intent(in) :: source(..)
    integer(c_int64_t), intent(inout) :: destination(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call copy_arrays(context, source, destination, integers, storage_size(source), stat, errmsg)
  end subroutine

  subroutine copy_r32(context, source, destination, stat, errmsg)
    type(xk_context), intent(in) :: context
    real(c_float), intent(in) :: source(..)
    real(c_float), intent(inout) :: destination(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call copy_arrays(context, source, destination, reals, storage_size(source), stat, errmsg)
  end subroutine

  subroutine copy_r64(context, source, destination, stat, errmsg)
    type(xk_context), intent(in) :: context
    real(c_double), intent(in) :: source(..)
    real(c_double), intent(inout) :: destination(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call copy_arrays(context, source, destination, reals, storage_size(source), stat, errmsg)
  end subroutine

  subroutine copy_c32(context, source, destination, stat, errmsg)
    type(xk_context), intent(in) :: context
    complex(c_float_complex), intent(in) :: source(..)
    complex(c_float_complex), intent(inout) :: destination(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call copy_arrays(context, source, destination, complexes, storage_size(source), stat, errmsg)
  end subroutine

  subroutine copy_c64(context, source, destination, stat, errmsg)
    type(xk_context), intent(in) :: context
    complex(c_double_complex), intent(in) :: source(..)
    complex(c_double_complex), intent(inout) :: destination(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call copy_arrays(context, source, destination, complexes, storage_size(source), stat, errmsg)
  end subroutine

  subroutine copy_logical(context, source, destination, stat, errmsg)
    type(xk_context), intent(in) :: context
    logical, intent(in) :: source(..)
    logical, intent(inout) :: destination(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call copy_arrays(context, source, destination, others, storage_size(source), stat, errmsg)
  end subroutine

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
