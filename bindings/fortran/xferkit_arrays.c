// The part of the Fortran module that reads array descriptors. Their layout depends on the Fortran
// compiler, so this file is compiled with that compiler's ISO_Fortran_binding.h.

#include <ISO_Fortran_binding.h>
#include <xferkit/xferkit.h>

/// The bytes that a stride of 1 stands for, or 0 if the compiler is not gfortran. gfortran makes it
/// the whole structure's size for components such as particles%mass, and then often passes a wrong
/// address. A C descriptor hides that, so this is called without bind(C) and gets gfortran's own.
// NOLINTNEXTLINE(readability-identifier-naming): Fortran adds the underscore.
size_t xk_fortran_span_(const void* array) {
#ifdef CFI_type_kind_shift
  const struct {
    void* data;
    size_t offset, element_bytes;
    int version;
    signed char rank, type;
    short attribute;
    size_t span;
  }* const own = array;
  return own->rank == 0 ? 0 : own->span;
#else
  (void)array;
  return 0;
#endif
}

/// gfortran gives an empty section such as u(5:1) a negative extent.
static size_t extent_of(const CFI_cdesc_t* array, int dimension) {
  return array->dim[dimension].extent < 0 ? 0 : (size_t)array->dim[dimension].extent;
}

/// With `count` and `byte_stride`, which may be null, the array is the first of so many scalars.
xk_view xk_fortran_view(const CFI_cdesc_t* array, size_t span, int kind, size_t bytes,
                        const size_t* count, const ptrdiff_t* byte_stride) {
  const xk_type type = XK_DETAIL_TYPE(bytes, kind);
  if (array->base_addr == NULL) {
    return xk_invalid_view("the array is not allocated, or the pointer is not associated");
  }
  if (count != NULL || byte_stride != NULL) {
    return count != NULL && byte_stride != NULL && array->rank == 0
               ? xk_box(array->base_addr, 1, count, byte_stride, type)
               : xk_invalid_view("count and byte_stride go together, after the first element");
  }
  if (span != 0 && span != bytes) {
    return xk_invalid_view(
        "gfortran can pass a wrong address for components of an array: "
        "write xk_view(particles(1)%mass, count, byte_stride)");
  }
  size_t extents[CFI_MAX_RANK];
  ptrdiff_t strides[CFI_MAX_RANK];
  for (int i = 0; i < array->rank; ++i) {
    extents[array->rank - 1 - i] = extent_of(array, i);
    strides[array->rank - 1 - i] = array->dim[i].sm;
  }
  return xk_box(array->base_addr, array->rank, extents, strides, type);
}

/// Likewise for a side of xk_copy, which may be of assumed size and must fit the other side.
xk_view xk_fortran_side(const CFI_cdesc_t* array, size_t span, int kind, size_t bytes,
                        const CFI_cdesc_t* other) {
  const int rank = array->base_addr != NULL && other->base_addr != NULL ? array->rank : 0;
  // gfortran describes both cases alike, and copying nothing would be wrong for the first.
  if (rank > 0 && array->dim[rank - 1].extent == -1) {
    return xk_invalid_view(
        "its last extent is -1: for an assumed-size array pass a section, such as u(:n), "
        "and for an empty section u(i:i - 1)");
  }
  for (int i = 0; rank > 1 && rank == other->rank && i < rank; ++i) {
    if (other->dim[i].extent != -1 && extent_of(array, i) != extent_of(other, i)) {
      return xk_invalid_view("its shape differs from that of the other side");
    }
  }
  return xk_fortran_view(array, span, kind, bytes, NULL, NULL);
}

/// Elements of any type. `byte_stride` may be null.
xk_view xk_fortran_bytes(const void* first, size_t count, size_t bytes,
                         const ptrdiff_t* byte_stride) {
  return byte_stride != NULL ? xk_box(first, 1, &count, byte_stride, XK_BYTES(bytes))
                             : xk_array(first, count, XK_BYTES(bytes));
}
