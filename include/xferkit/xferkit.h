// xferkit for C99 and later. docs/c.md is the manual.
//
// A call that can fail returns a status, and `xk_last_error` then says why. Any of them returns
// `XK_INVALID_ARGUMENT` for a null or wrong argument, and `XK_DEVICE_FAILURE` if CUDA fails; its
// comment names the other failures. Afterwards none of its work is in flight, and a pointer that it
// hands back is null. No C++ exception leaves a call, and none is a cancellation point.
//
// Unless its comment says otherwise, a call does not wait for the device, and needs the memory that
// it is given only until it returns.
//
// Later releases add members only at the end of a struct. One that you fill in starts with
// `struct_size`, which is its `sizeof`; any other member that you leave at zero has its default.
// Its texts and arrays are copied by the call that takes it.

#ifndef XFERKIT_XFERKIT_H
#define XFERKIT_XFERKIT_H

// NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C.

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/// The version of the library that is loaded, such as "1.2.3". The text is never freed.
const char* xk_version(void);

// Errors

typedef enum xk_status {
  XK_OK = 0,
  XK_INVALID_ARGUMENT = 1,  ///< An argument, declaration or variable is wrong. Nothing has run.
  XK_NO_DEVICE = 2,         ///< There is no such GPU, or no driver.
  XK_UNSUPPORTED = 3,       ///< The device or the job's buffers rule the plan out. Nothing has run.
  XK_OUT_OF_MEMORY = 4,     ///< A budget refused an allocation, or the allocation failed.
  XK_DEVICE_FAILURE = 5,    ///< A CUDA call or a kernel failed.
  XK_OVERFLOW = 6,          ///< An `XK_APPEND` target is too small.
  XK_WRONG_RESULT = 7,      ///< The function breaks its declarations under every plan.
  XK_BAD_FILE = 8,          ///< A file cannot be read or written.
  XK_FUNCTION_FAILED = 9,   ///< A function of yours did not return 0.
  XK_OTHER_FAILURE = 10
} xk_status;

typedef struct xk_error {
  const char* message;  ///< The cause, with the job, buffer and plan where they are known.
  xk_status status;
  int code;    ///< The `cudaError_t` of a failed CUDA call, or what your function returned.
  int sticky;  ///< CUDA is unusable until the process ends.
  int outputs_partly_written;  ///< If 0, the job's buffers are as they were.
} xk_error;

/// The calling thread's latest failure, which lasts until its next. Never null.
const xk_error* xk_last_error(void);

// Contexts

/// One device, with its streams, threads, staging memory and decisions. Make one and keep it.
/// Threads may share it, and their calls take turns.
typedef struct xk_context xk_context;

/// The same type as `cudaStream_t`. Null is the legacy default stream.
typedef struct CUstream_st* xk_stream;

enum {
  XK_CURRENT_DEVICE = -1,
  XK_HOST_DEVICE = -2  ///< A simulated device, which needs no GPU and calls jobs' `cpu` functions.
};

/// A member left at zero comes from the environment variable beside it, if that is set, and
/// otherwise has its default. So a limit of 0 means the default budget of docs/limits.md, and not
/// "no limit". To allow no memory of a kind, set its limit to 1.
typedef struct xk_context_options {
  size_t struct_size;
  size_t threads;                ///< The most busy threads, the caller's too. `XFERKIT_THREADS`
  size_t host_limit;             ///< In bytes, like the next three. `XFERKIT_HOST_LIMIT`
  size_t pinned_limit;           ///< `XFERKIT_PINNED_LIMIT`
  size_t device_limit;           ///< `XFERKIT_DEVICE_LIMIT`
  size_t managed_limit;          ///< `XFERKIT_MANAGED_LIMIT`
  const char* cache_dir;         ///< Where decisions are stored; "" is nowhere. `XFERKIT_CACHE_DIR`
  const char* frozen_decisions;  ///< A file from `xk_export_decisions`. `XFERKIT_DECISIONS`
  uint64_t flags;                ///< `XK_ONLINE_TUNING`, or 0.
} xk_context_options;

enum { XK_ONLINE_TUNING = 1 };  ///< `xk_run` tries another plan on each call until one has won.

/// `device` is CUDA's number for a GPU, `XK_CURRENT_DEVICE` or `XK_HOST_DEVICE`. `options` may be
/// null. Fails with `XK_NO_DEVICE`, or with `XK_BAD_FILE` for frozen decisions that cannot be read.
xk_status xk_context_create(int device, const xk_context_options* options, xk_context** context);
/// Waits for asynchronous calls, and drops their errors. Every `_destroy` accepts null.
void xk_context_destroy(xk_context* context);

/// The stream of every chunk, for binding library handles once. It lives as long as the context.
/// Null on the host device.
xk_status xk_context_stream(xk_context* context, xk_stream* stream);

/// Blocks until every asynchronous call so far has ended, and returns their first failure, once.
xk_status xk_synchronize(xk_context* context);

// Memory

/// Kinds of memory. None of these values is a device's number.
enum { XK_PINNED = -101, XK_DEVICE = -102, XK_MANAGED = -103 };

/// Uninitialised, 512-byte aligned memory of one of those kinds. It lives until `xk_free`, and may
/// outlive the context. Fails with `XK_OUT_OF_MEMORY`.
xk_status xk_allocate(xk_context* context, int kind, size_t bytes, void** data);
/// Takes what `xk_allocate` gave, or null. No work that uses it may be in flight. Like
/// `cudaFree`, it may wait for all work on the card.
xk_status xk_free(void* data);

/// Pins host memory of yours until `xk_unregister`, which must come before you free it. Memory that
/// is pinned already is left as it is.
xk_status xk_register(xk_context* context, const void* data, size_t bytes);
/// Takes the address that `xk_register` was given. It may wait for all work on the card.
xk_status xk_unregister(const void* data);

// Views

/// What an element is: a mark that no `sizeof` has, its size in bytes, and its kind.
typedef uint64_t xk_type;

#define XK_DETAIL_TYPE(size, kind) ((xk_type)0x786b << 48 ^ (xk_type)(size) << 4 ^ (kind))
#define XK_INT8 XK_DETAIL_TYPE(1, 1)
#define XK_INT16 XK_DETAIL_TYPE(2, 1)
#define XK_INT32 XK_DETAIL_TYPE(4, 1)
#define XK_INT64 XK_DETAIL_TYPE(8, 1)
#define XK_UINT8 XK_DETAIL_TYPE(1, 2)
#define XK_UINT16 XK_DETAIL_TYPE(2, 2)
#define XK_UINT32 XK_DETAIL_TYPE(4, 2)
#define XK_UINT64 XK_DETAIL_TYPE(8, 2)
#define XK_FLOAT XK_DETAIL_TYPE(4, 3)
#define XK_DOUBLE XK_DETAIL_TYPE(8, 3)
#define XK_FLOAT_COMPLEX XK_DETAIL_TYPE(8, 5)
#define XK_DOUBLE_COMPLEX XK_DETAIL_TYPE(16, 5)
/// Any other element of this size, such as a struct.
#define XK_BYTES(size) XK_DETAIL_TYPE(size, 6)

/// Elements in pageable, pinned, managed or device memory, taken as one dense array. It is a plain
/// value that owns nothing. The functions below make one and cannot fail: the call that takes the
/// view checks it. Its elements must live for as long as that call, or that job, uses them.
typedef struct xk_view {
  uint64_t opaque[24];
} xk_view;

/// Elements that lie together.
xk_view xk_array(const void* data, size_t count, xk_type type);
/// The elements that lie `i * byte_strides[0] + j * byte_strides[1] + ...` bytes from `first`, with
/// the last index varying fastest. Strides may be negative or 0, but not otherwise shorter than an
/// element. Up to 15 dimensions may have gaps. The two arrays are copied.
xk_view xk_box(const void* first, int rank, const size_t* extents, const ptrdiff_t* byte_strides,
               xk_type type);
/// The rows of `width` elements that `indices` names, counted from 0. Both views are arrays. The
/// indices are integers in host memory, whose values are read at each use.
xk_view xk_rows(xk_view table, size_t width, xk_view indices);
/// `count` arrays, one after another. The call that takes the view reads `arrays` and `counts`.
xk_view xk_list(void* const* arrays, const size_t* counts, size_t count, xk_type type);
/// For other languages' bindings: a view that every call refuses, giving `problem` as the cause.
/// The text is not copied.
xk_view xk_invalid_view(const char* problem);

// Keeping data on the device

/// A host array of which all or a part stays on the device. It counts against the device's budget,
/// and may outlive its context. The host array must live for as long as this is used.
typedef struct xk_kept xk_kept;

/// Copies a host array, whose elements lie together, to the device, and waits for that. Fails with
/// `XK_OUT_OF_MEMORY` if the budget or the card has no room.
xk_status xk_keep(xk_context* context, xk_view array, xk_kept** kept);
/// The same for at most `bytes` of it, or for `XK_WHAT_FITS`: as much as the budget allows while it
/// leaves room for the rest to travel.
xk_status xk_keep_part(xk_context* context, xk_view array, size_t bytes, xk_kept** kept);
/// For `xk_keep_part`, in place of a number of bytes.
#define XK_WHAT_FITS ((size_t)-2)
/// Waits for asynchronous calls, and frees the device's memory without a fetch. Its views must not
/// be used afterwards.
void xk_kept_destroy(xk_kept* kept);

/// For a job's buffer: only what is not kept travels. A job that writes it leaves the kept part on
/// the device. If all of it is kept, this is a view of device memory that copies take too.
xk_view xk_kept_view(const xk_kept* kept);
/// The device's address of the array if all of it is kept, and otherwise null.
void* xk_kept_data(const xk_kept* kept);
/// How many of the array's bytes are on the device.
size_t xk_kept_bytes(const xk_kept* kept);
/// Copies the kept part from the host array to the device again, and waits for that.
xk_status xk_kept_update(xk_kept* kept);
/// Copies the kept part back into the host array, and waits for that.
xk_status xk_kept_fetch(xk_kept* kept);

// Copies

/// A blocking copy, ordered as `cudaMemcpy` is. The source comes first. The two must have the same
/// type and number of elements, and must not overlap. Fails with `XK_OUT_OF_MEMORY` if a view must
/// be staged and the budgets have no room for that.
xk_status xk_copy(xk_context* context, xk_view source, xk_view destination);
/// The same copy, ordered by a stream. It waits only if the budgets are used up, or for the
/// stream's earlier work if it has indices to read. Both sides must live, and be left alone by the
/// host, until the stream has got past it. Later failures come from `xk_synchronize`.
xk_status xk_copy_async(xk_context* context, xk_view source, xk_view destination, xk_stream stream);

// Jobs

/// How a job uses a buffer.
enum {
  XK_IN = 1,       ///< Only read.
  XK_OUT = 2,      ///< Every element is written, and none is read before that.
  XK_INOUT = 3,    ///< Read and written, or written in part.
  XK_COPY_OF = 4,  ///< Like `XK_IN`, but the function gets a copy that it may overwrite.
  /// Each chunk gets a partial result that starts at 0. The buffer, an array in host memory,
  /// becomes their sum, elementwise and in chunk order; its old value does not count.
  XK_SUM = 5,
  XK_MIN = 6,     ///< Likewise, from the type's largest value or infinity.
  XK_MAX = 7,     ///< Likewise, from its lowest.
  XK_REDUCE = 8,  ///< Likewise, from `identity` and by `combine`.
  XK_APPEND = 9,  ///< The chunks' results are joined at the start of an array in host memory.
  /// Each step reads it at the part's `data`, and writes it anew at the chunk's `next`. It is
  /// updated in place, and may have a halo. Elements that no step writes keep their values.
  XK_STATE = 10,
  /// Work space on the device, of `split` elements for each item of a chunk and of its halo.
  /// Its view gives only the type: `xk_array(NULL, 0, type)`.
  XK_TEMPORARY = 11
};

/// For `xk_buffer::flags`.
enum {
  XK_NO_MAPPING = 1,       ///< The kernel never sees it in host memory: say so if it uses atomics.
  XK_STAYS_ON_DEVICE = 2,  ///< Managed memory starts and ends on the device.
  XK_ANY_ORDER = 4         ///< Tuning accepts the results of `XK_APPEND` in another order.
};

/// A buffer of a job. docs/jobs.md explains the members, which have the same names in C++.
typedef struct xk_buffer {
  size_t struct_size;
  int role;
  xk_view view;
  size_t split;      ///< Each item has this many elements. With 0, every chunk gets all of them.
  xk_view split_at;  ///< Or: an array of items + 1 offsets, at which the items start and end.
  size_t halo[2];    ///< The function also reads this many items before and after its chunk.
  size_t ghosts[2];  ///< The buffer holds this many extra items at its start and its end.
  /// Tuning accepts `a` for `b` if |a - b| <= absolute + relative * |b|.
  double relative_tolerance;
  double absolute_tolerance;
  const char* name;      ///< For errors and advice.
  const void* identity;  ///< For `XK_REDUCE`: one element.
  /// For `XK_REDUCE`: folds `count` elements of `partial` into `total`. `user` is the job's.
  void (*combine)(void* total, const void* partial, size_t count, void* user);
  size_t* appended;  ///< For `XK_APPEND`: each run stores the number of results here.
  size_t at_most;    ///< For `XK_APPEND`: the most results of one item, or 0 if that is unknown.
  uint64_t flags;
} xk_buffer;

/// A chunk's part of one buffer.
typedef struct xk_part {
  void* data;    ///< Where the buffer starts; if it is split, where item `begin` does.
  size_t first;  ///< With `split_at`: the index of `data[0]` in the whole buffer.
  size_t count;  ///< With `split_at`: the elements here. With `XK_APPEND`: the room for them.
  /// With `XK_APPEND`: starts at 0, beside `data`, and is to count the chunk's results.
  unsigned long long* appended;
} xk_part;

/// The items that one call of a job's function works on.
typedef struct xk_chunk {
  size_t begin;          ///< The index of the first item in the whole job.
  size_t size;           ///< The number of items; never 0.
  size_t total;          ///< The number of items in the whole job.
  xk_stream stream;      ///< All GPU work goes here. Null in a `cpu` function.
  const xk_part* parts;  ///< One for each buffer, in their order.
  size_t part_count;
  size_t step;  ///< Which of the job's steps this is, counted from 0.
  /// One for each buffer: where an `XK_STATE` takes its next values from item `begin` on, or null.
  void* const* next;
} xk_chunk;

/// Works on a chunk. Any result but 0 ends the run with `XK_FUNCTION_FAILED`. After a launch,
/// return `cudaGetLastError()`: the shared library cannot see your CUDA runtime's errors.
/// It must not call its own context, or leave by `longjmp`.
typedef int xk_function(const xk_chunk* chunk, void* user);

/// Uninitialised, 512-byte aligned memory where the function computes, which lives until the
/// chunk's work ends. Only the function that got the chunk may call this. Fails with
/// `XK_OUT_OF_MEMORY`; if the function then fails too, the run reports this failure.
xk_status xk_scratch(const xk_chunk* chunk, size_t bytes, void** data);

typedef struct xk_job_description {
  size_t struct_size;
  const char* name;
  size_t items;
  const xk_buffer* buffers;
  size_t buffer_count;
  xk_function* gpu;           ///< Queues a chunk's work on its stream. Chunks come in order.
  xk_function* cpu;           ///< The same work for the host device, and for `XK_ALLOW_HYBRID`.
  void* user;                 ///< Passed to every function of the job.
  void (*reset)(void* user);  ///< Undoes effects outside the buffers after each run of tuning.
  const char* tag;            ///< Tells apart jobs of one name and shape whose best plans differ.
  size_t multiple_of;         ///< Every chunk begins at a multiple of this.
  uint64_t flags;             ///< `XK_ALLOW_HYBRID`, or 0.
  /// The least and the most items of a chunk; only the last may have fewer. 0 sets no bound.
  size_t chunk_items[2];
  /// Told by `xk_run` how many steps' worth of work has ended. Any result but 0 stops the run with
  /// `XK_FUNCTION_FAILED`.
  int (*progress)(size_t done, size_t steps, void* user);
} xk_job_description;

enum { XK_ALLOW_HYBRID = 1 };  ///< `cpu` is thread-safe, and may do part of the work or all of it.

/// A job runs on any context. It holds its buffers' addresses, so make it again after a swap or a
/// `realloc`: that is cheap.
typedef struct xk_job xk_job;

/// The buffers' memory, with their offsets and indices, and `user` must live whenever the job runs.
/// Whether the buffers fit the items is checked then, before anything is written.
xk_status xk_job_create(const xk_job_description* description, xk_job** job);
/// Makes each run take this many time steps, in place of one: see docs/steps.md. With 0, a run
/// changes nothing. No other call may be using the job, but its asynchronous runs may go on.
xk_status xk_job_set_steps(xk_job* job, size_t steps);
/// Its asynchronous runs go on, and still need its buffers.
void xk_job_destroy(xk_job* job);

/// Runs the job once, and blocks until the results are back. `plan` is a text such as
/// "pipelined:chunk=4MiB", or null for the remembered winner or else a sound default.
/// Fails with `XK_UNSUPPORTED` or `XK_OUT_OF_MEMORY` if the plan cannot run, or later with
/// `XK_FUNCTION_FAILED` or `XK_OVERFLOW`. `xk_error::outputs_partly_written` then says whether
/// anything has changed.
xk_status xk_run(xk_context* context, const xk_job* job, const char* plan);
/// Calls the job's `gpu` function now, and leaves the work queued on a stream. The buffers must
/// live until it has ended. It waits only if the budgets or CUDA's queues are used up, or if the
/// job appends or has offsets or indices. Fails like `xk_run`; later failures come from
/// `xk_synchronize`.
xk_status xk_run_async(xk_context* context, const xk_job* job, const char* plan, xk_stream stream);

/// Writes the plan that `xk_run` would use now, and a null character. Fails with
/// `XK_INVALID_ARGUMENT` if `capacity` is too small, and like `xk_run` if no plan can run the job.
xk_status xk_plan_for(xk_context* context, const xk_job* job, char* plan, size_t capacity);

// Tuning

/// What tuning minimises.
enum { XK_TIME = 0, XK_ENERGY = 1, XK_EDP = 2, XK_EDS = 3 };

/// For `xk_tune_options::flags`.
enum {
  XK_EXHAUSTIVE = 1,  ///< Time every plan that the policies can reach.
  XK_COLD_CACHE = 2,  ///< Push the job's data out of the caches before each sample.
  XK_FOR_FORTRAN = 4  ///< Word the report's advice for a program in Fortran.
};

typedef struct xk_tune_options {
  size_t struct_size;
  double budget_seconds;  ///< The search ends within this long. With 0, it sets its own pace.
  int objective;
  const char* const* plans;  ///< If there are any, only these and `cudaMemcpy` are timed.
  size_t plan_count;
  void (*progress)(const char* step, void* user);  ///< Told what is being timed.
  /// What your loop does between two runs. It is called before each sample, and is not timed.
  /// Any result but 0 ends the tuning with `XK_FUNCTION_FAILED`.
  int (*between_runs)(void* user);
  void* user;
  uint64_t flags;
} xk_tune_options;

/// One plan's showing.
typedef struct xk_candidate {
  const char* plan;
  const char* status;        ///< "ok", "unverified", "skipped", "wrong" or "failed".
  const char* reason;        ///< Why it is not "ok".
  double median_seconds;     ///< 0 if it was not timed.
  size_t scaled_from_items;  ///< If not 0, only this many items were timed, and that is scaled up.
} xk_candidate;

/// What tuning found. All of it lives until `xk_report_destroy`.
typedef struct xk_report {
  const char* text;                       ///< The ranking, the limit, the verdict and advice.
  const char* json;                       ///< Every figure, as a result file: see docs/formats.md.
  const xk_candidate* const* candidates;  ///< From the winner on.
  size_t candidate_count;
  double baseline_seconds;  ///< Plain `cudaMemcpy`, kernel, `cudaMemcpy`.
  double kernel_seconds;    ///< The function alone, on data that is on the device.
  double floor_seconds;     ///< The larger of the kernel's time and the link's.
  double untuned_seconds;   ///< What `xk_run` takes without tuning; 0 if that was not timed.
} xk_report;

/// Runs the job many times by the most promising plans, checks that the results agree, and
/// remembers the best one. It blocks, and the job's buffers stay as they were. `options` and
/// `report` may be null. Fails like `xk_run`, and with `XK_WRONG_RESULT` if no plan gives the right
/// results.
xk_status xk_tune(xk_context* context, const xk_job* job, const xk_tune_options* options,
                  xk_report** report);
/// Tunes unless a decision is stored and still holds; the report then has only that plan, and
/// nothing is timed.
xk_status xk_tune_once(xk_context* context, const xk_job* job, const xk_tune_options* options,
                       xk_report** report);
/// Frees the report, with its texts and candidates.
void xk_report_destroy(xk_report* report);

/// Writes the decisions that this context has made or followed to one file. Fails with
/// `XK_BAD_FILE`.
xk_status xk_export_decisions(xk_context* context, const char* path);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

// NOLINTEND(modernize-*, readability-identifier-naming)

#endif
