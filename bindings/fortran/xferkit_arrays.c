// The part of the Fortran module that reads array descriptors. Their layout depends on the Fortran
// compiler, so this file is compiled with that compiler's ISO_Fortran_binding.h.
//
// A program calls these functions directly. With a Fortran procedure in between, gfortran copies
// sections such as particles%mass to a temporary, or loses their strides.

#include <ISO_Fortran_binding.h>
#include <xferkit/xferkit.h>

/// In xferkit.f90: hands a status to the program, as `stat` and `errmsg` or by stopping it.
void xk_fortran_conclude(int status, const char* message, int* stat, char* errmsg, size_t length);

// Not a switch, since a compiler may give several of these names one value.
static xk_type type_of(const CFI_cdesc_t* array) {
  if (array->type == CFI_type_float) return XK_FLOAT;
  if (array->type == CFI_type_double) return XK_DOUBLE;
  if (array->type == CFI_type_float_Complex) return XK_FLOAT_COMPLEX;
  if (array->type == CFI_type_double_Complex) return XK_DOUBLE_COMPLEX;
  if (array->type == CFI_type_int8_t) return XK_INT8;
  if (array->type == CFI_type_int16_t) return XK_INT16;
  if (array->type == CFI_type_int32_t || array->type == CFI_type_int) return XK_INT32;
  if (array->type == CFI_type_int64_t || array->type == CFI_type_long) return XK_INT64;
  return XK_BYTES(array->elem_len);
}

static xk_view view_of(const CFI_cdesc_t* array) {
  // An array that is not allocated has no extents. Its view is refused for its null pointer.
  if (array->base_addr == NULL) return xk_array(NULL, 1, type_of(array));
  size_t extents[CFI_MAX_RANK];
  ptrdiff_t strides[CFI_MAX_RANK];
  for (int i = 0; i < array->rank; ++i) {
    const CFI_dim_t* const dimension = &array->dim[array->rank - 1 - i];
    // gfortran gives an empty section such as u(5:1) a negative extent.
    extents[i] = dimension->extent < 0 ? 0 : (size_t)dimension->extent;
    strides[i] = dimension->sm;
  }
  return xk_box(array->base_addr, array->rank, extents, strides, type_of(array));
}

// Each specific procedure of the generic xk_view needs a name of its own.
#define DEFINE_VIEW_OF(kind)                                 \
  xk_view xk_fortran_view_##kind(const CFI_cdesc_t* array) { \
    return view_of(array);                                   \
  }
DEFINE_VIEW_OF(i8)
DEFINE_VIEW_OF(i16)
DEFINE_VIEW_OF(i32)
DEFINE_VIEW_OF(i64)
DEFINE_VIEW_OF(r32)
DEFINE_VIEW_OF(r64)
DEFINE_VIEW_OF(c32)
DEFINE_VIEW_OF(c64)

/// What the compiler cannot refuse in an argument of any type and rank, or null.
static const char* problem_of(const CFI_cdesc_t* array) {
  if (array->rank == 0 && array->type == CFI_type_cptr) {
    return "xk_copy takes arrays: make one of a c_ptr with c_f_pointer";
  }
  // gfortran describes both cases alike, and copying nothing would be wrong for the first.
  if (array->base_addr != NULL && array->rank > 0 && array->dim[array->rank - 1].extent == -1) {
    return "the last extent is -1: for an assumed-size array pass a section, such as u(:n), "
           "and for an empty section u(i:i - 1)";
  }
  return NULL;
}

void xk_fortran_copy(xk_context* const* context, const CFI_cdesc_t* source,
                     const CFI_cdesc_t* destination, int* stat, CFI_cdesc_t* errmsg) {
  const char* problem = problem_of(source);
  if (problem == NULL) problem = problem_of(destination);
  const xk_status status = problem != NULL
                               ? XK_INVALID_ARGUMENT
                               : xk_copy(*context, view_of(source), view_of(destination));
  xk_fortran_conclude((int)status, problem != NULL ? problem : xk_last_error()->message, stat,
                      errmsg != NULL ? errmsg->base_addr : NULL,
                      errmsg != NULL ? errmsg->elem_len : 0);
}
