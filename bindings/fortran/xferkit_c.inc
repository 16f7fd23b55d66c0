! Part of xferkit.f90: the structs and the functions of xferkit.h.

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
    integer(c_size_t) :: chunk_items(2) = 0
    type(c_funptr) :: progress = c_null_funptr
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
    integer(c_int) function c_keep(context, array, kept) bind(C, name='xk_keep')
      import
      type(c_ptr), value :: context
      type(xk_view), value :: array
      type(c_ptr), intent(out) :: kept
    end function
    integer(c_int) function c_keep_part(context, array, bytes, kept) bind(C, name='xk_keep_part')
      import
      type(c_ptr), value :: context
      type(xk_view), value :: array
      integer(c_size_t), value :: bytes
      type(c_ptr), intent(out) :: kept
    end function
    subroutine c_kept_destroy(kept) bind(C, name='xk_kept_destroy')
      import
      type(c_ptr), value :: kept
    end subroutine
    type(xk_view) function c_kept_view(kept) bind(C, name='xk_kept_view')
      import
      type(c_ptr), value :: kept
    end function
    type(c_ptr) function c_kept_data(kept) bind(C, name='xk_kept_data')
      import
      type(c_ptr), value :: kept
    end function
    integer(c_size_t) function c_kept_bytes(kept) bind(C, name='xk_kept_bytes')
      import
      type(c_ptr), value :: kept
    end function
    integer(c_int) function c_kept_update(kept) bind(C, name='xk_kept_update')
      import
      type(c_ptr), value :: kept
    end function
    integer(c_int) function c_kept_fetch(kept) bind(C, name='xk_kept_fetch')
      import
      type(c_ptr), value :: kept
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
    integer(c_int) function c_job_set_steps(job, steps) bind(C, name='xk_job_set_steps')
      import
      type(c_ptr), value :: job
      integer(c_size_t), value :: steps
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
