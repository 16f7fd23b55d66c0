! Part of xferkit.f90: views and copies, with one procedure for each type.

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
