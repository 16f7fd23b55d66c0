! Part of xferkit.f90: memory, copies, and data that is kept on the device.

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

  ! Keeping data on the device

  !> Copies a contiguous host array to the device. `xk_view(kept)` is then a view of that copy.
  !> What was in `kept` is destroyed first.
  subroutine xk_keep(context, array, kept, stat, errmsg)
    type(xk_context), intent(in) :: context
    type(xk_view), intent(in) :: array
    type(xk_kept), intent(inout) :: kept
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call destroy_kept(kept)
    call check(c_keep(context%handle, array, kept%handle), stat, errmsg)
  end subroutine

  !> The same for at most `bytes` of it; by default, for as much as the budget allows. In a job,
  !> only the rest of `xk_view(kept)` travels.
  subroutine xk_keep_part(context, array, kept, bytes, stat, errmsg)
    type(xk_context), intent(in) :: context
    type(xk_view), intent(in) :: array
    type(xk_kept), intent(inout) :: kept
    integer(c_size_t), intent(in), optional :: bytes
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_size_t) :: most

    most = -2  ! XK_WHAT_FITS
    if (present(bytes)) most = merge(bytes, -huge(bytes), bytes >= 0)  ! C refuses that.
    call destroy_kept(kept)
    call check(c_keep_part(context%handle, array, most, kept%handle), stat, errmsg)
  end subroutine

  subroutine destroy_kept(kept)
    type(xk_kept), intent(inout) :: kept
    call c_kept_destroy(kept%handle)
    kept%handle = c_null_ptr
  end subroutine

  type(xk_view) function view_of_kept(kept)
    type(xk_kept), intent(in) :: kept
    view_of_kept = c_kept_view(kept%handle)
  end function

  !> The device's address of the array if all of it is kept, and otherwise null.
  type(c_ptr) function xk_kept_data(kept)
    type(xk_kept), intent(in) :: kept
    xk_kept_data = c_kept_data(kept%handle)
  end function

  integer(c_size_t) function xk_kept_bytes(kept)
    type(xk_kept), intent(in) :: kept
    xk_kept_bytes = c_kept_bytes(kept%handle)
  end function

  !> Copies the kept part from the host array to the device again. Blocks.
  subroutine xk_update(kept, stat, errmsg)
    type(xk_kept), intent(in) :: kept
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_kept_update(kept%handle), stat, errmsg)
  end subroutine

  !> Copies the kept part back into the host array. Blocks.
  subroutine xk_fetch(kept, stat, errmsg)
    type(xk_kept), intent(in) :: kept
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_kept_fetch(kept%handle), stat, errmsg)
  end subroutine
