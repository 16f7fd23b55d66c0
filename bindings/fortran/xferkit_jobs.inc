! Part of xferkit.f90: describing, running and tuning jobs.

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

  !> Work space on the device: `split` elements, or one, for each item of a chunk and of its halo.
  type(xk_buffer) function xk_temporary(element_bytes, split, halo, name)
    integer(c_size_t), intent(in) :: element_bytes
    integer, intent(in), optional :: split, halo(2)
    character(*), intent(in), optional :: name

    xk_temporary = new_buffer(temporary_role, view_of_bytes(c_null_ptr, 0_c_size_t, element_bytes), &
                              1, halo, name=name)
    if (present(split)) xk_temporary%declared%split = split
  end function

  !> `user` is passed to the functions. `chunk_items` is the least and the most items of a chunk,
  !> where 0 sets no bound. A job that was in `job` is destroyed first.
  subroutine create_job(job, name, items, buffers, gpu, cpu, user, tag, multiple_of, &
                        allow_hybrid, stat, errmsg, chunk_items, progress)
    type(xk_job), intent(inout) :: job
    character(*), intent(in) :: name
    integer(c_int64_t), intent(in) :: items
    type(xk_buffer), intent(in) :: buffers(:)
    procedure(xk_function), optional :: gpu, cpu
    type(c_ptr), intent(in), optional :: user
    character(*), intent(in), optional :: tag
    integer, intent(in), optional :: multiple_of, chunk_items(2)
    procedure(xk_progress), optional :: progress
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
    if (present(chunk_items)) description%chunk_items = chunk_items
    if (present(progress)) description%progress = c_funloc(progress)
    call destroy_job(job)
    call check(c_job_create(description, job%handle), stat, errmsg)
  end subroutine

  subroutine create_job_int32(job, name, items, buffers, gpu, cpu, user, tag, multiple_of, &
                              allow_hybrid, stat, errmsg, chunk_items, progress)
    type(xk_job), intent(inout) :: job
    character(*), intent(in) :: name
    integer(c_int32_t), intent(in) :: items
    type(xk_buffer), intent(in) :: buffers(:)
    procedure(xk_function), optional :: gpu, cpu
    type(c_ptr), intent(in), optional :: user
    character(*), intent(in), optional :: tag
    integer, intent(in), optional :: multiple_of, chunk_items(2)
    procedure(xk_progress), optional :: progress
    logical, intent(in), optional :: allow_hybrid
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call create_job(job, name, int(items, c_int64_t), buffers, gpu, cpu, user, tag, multiple_of, &
                    allow_hybrid, stat, errmsg, chunk_items, progress)
  end subroutine

  !> Makes each run take this many time steps, in place of one. With 0, a run changes nothing.
  subroutine xk_set_steps(job, steps, stat, errmsg)
    type(xk_job), intent(inout) :: job
    integer, intent(in) :: steps
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_job_set_steps(job%handle, int(steps, c_size_t)), stat, errmsg)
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

  !> Where the next values of an `xk_state` go, from the chunk's first item on.
  type(c_ptr) function xk_next(chunk, buffer)
    type(xk_chunk), intent(in) :: chunk
    integer, intent(in) :: buffer
    type(c_ptr), pointer :: places(:)

    if (buffer < 1 .or. buffer > chunk%part_count) error stop 'xferkit: the job has no such buffer'
    call c_f_pointer(chunk%next, places, [chunk%part_count])
    xk_next = places(buffer)
    if (.not. c_associated(xk_next)) error stop 'xferkit: that buffer is not a state, or is empty'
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

  !> Runs the job many times by the most promising plans, checks that the results agree, and
  !> remembers the best. The buffers stay as they were. With `once`, a stored decision is enough.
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
