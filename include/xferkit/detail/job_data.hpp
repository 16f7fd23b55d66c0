#pragma once

#include <xferkit/chunk.hpp>
#include <xferkit/detail/declaration.hpp>
#include <xferkit/export.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace xferkit::detail {

/// A job's function, without its parameter types.
class XFERKIT_EXPORT chunk_function {
 public:
  virtual ~chunk_function() = default;
  virtual void operator()(const chunk& part, const argument* arguments) = 0;
  /// An address in the program or library that holds the function's code, if its type lies
  /// elsewhere.
  [[nodiscard]] virtual const void* code() const { return nullptr; }
};

template <class Function, class... Parameters>
class typed_function final : public chunk_function {
 public:
  explicit typed_function(Function function) : function_(std::move(function)) {}

  void operator()(const chunk& part, const argument* arguments) override {
    call(part, arguments, std::index_sequence_for<Parameters...>{});
  }

 private:
  template <std::size_t... Index>
  void call(chunk part, [[maybe_unused]] const argument* arguments,
            std::index_sequence<Index...> /*indices*/) {
    function_(part, parameter<Parameters>::from(arguments[Index])...);
  }

  Function function_;
};

struct named_function {
  std::string name;
  std::shared_ptr<chunk_function> function;
};

/// Everything that a user said about one job.
struct job_data {
  std::string name;
  std::size_t items = 0;
  std::vector<declaration> buffers;
  std::shared_ptr<chunk_function> gpu;
  std::shared_ptr<chunk_function> cpu;
  std::vector<named_function> contenders;
  std::function<void()> reset;
  std::string tag;
  std::size_t multiple_of = 1;
  std::size_t least_items = 1;  ///< In any chunk but the last.
  std::size_t most_items = static_cast<std::size_t>(-1);
  std::size_t steps = 1;
  std::function<void(std::size_t done, std::size_t steps)> progress;
  bool allow_hybrid = false;
  /// A call of the function keeps the host for about 100 us, as one in Python does.
  bool costly_calls = false;
};

/// The library's way into public classes.
struct access;

}  // namespace xferkit::detail
