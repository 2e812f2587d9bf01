// Formats and Weights.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include <array>

#include <qkern/weights.hpp>

#include "bindings.hpp"

namespace qkern::python {
namespace {

using namespace nb::literals;

Weights from_f32(std::string_view name, nb::handle values, int threads) {
  const Format format = format_named(name);
  const FloatRows matrix("array", values, FloatRows::Use::read_unspaced);
  if (matrix.shape().size() != 2) {
    throw std::invalid_argument("array has shape " + text_of_shape(matrix.shape()) +
                                ", expected (rows, cols)");
  }
  const Unlocked unlocked;
  return Weights::from_f32(format, matrix.values(), matrix.shape()[0], matrix.shape()[1],
                           {.threads = threads});
}

Weights from_bytes(std::string_view name, nb::handle buffer, std::size_t rows, std::size_t cols,
                   int threads) {
  const Format format = format_named(name);
  const nb::object source =
      nb::hasattr(buffer, "numpy") ? buffer.attr("numpy")() : nb::borrow(buffer);
  const nb::object view = nb::steal(PyMemoryView_GetContiguous(source.ptr(), PyBUF_READ, 'C'));
  if (!view.is_valid()) throw nb::python_error();
  const Py_buffer& held = *PyMemoryView_GET_BUFFER(view.ptr());
  const std::span bytes(static_cast<const std::byte*>(held.buf),
                        static_cast<std::size_t>(held.len));
  // More bytes than that mean another format or shape.
  if (const std::size_t expected = file_bytes(format, rows, cols); bytes.size() != expected) {
    throw nb::value_error(nb::str("buffer has {} bytes, expected {} for {} by {} in {}")
                              .format(bytes.size(), expected, rows, cols, name)
                              .c_str());
  }
  const Unlocked unlocked;
  return Weights::from_bytes(format, bytes, rows, cols, {.threads = threads});
}

nb::bytes to_bytes(const Weights& weights) {
  const std::size_t size = file_bytes(weights.format(), weights.rows(), weights.cols());
  nb::bytes bytes(nullptr, size);
  const Unlocked unlocked;
  weights.to_bytes({static_cast<std::byte*>(const_cast<void*>(bytes.data())), size});
  return bytes;
}

nb::object dequantize(const Weights& weights) {
  const NewArray matrix(std::array{weights.rows(), weights.cols()});
  {
    const Unlocked unlocked;
    for (std::size_t row = 0; row < weights.rows(); ++row) {
      weights.dequantize_row(row, matrix.values.subspan(row * weights.cols()));
    }
  }
  return matrix.object;
}

// The file's bytes, since the packed ones may change with any release.
using Pickled = std::tuple<std::string_view, nb::bytes, std::size_t, std::size_t>;

Pickled pickle(const Weights& weights) {
  return {format_name(weights.format()), to_bytes(weights), weights.rows(), weights.cols()};
}

void unpickle(Weights& weights, const Pickled& state) {
  const auto& [format, bytes, rows, cols] = state;
  new (&weights) Weights(from_bytes(format, bytes, rows, cols, 0));
}

}  // namespace

Format format_named(std::string_view name) {
  if (const auto format = parse_format(name)) return *format;
  std::string message = "format is \"" + std::string(name) + "\", expected one of";
  for (const Format format : all_formats) (message += ' ') += format_name(format);
  throw std::invalid_argument(message);
}

void bind_weights(nb::module_& module) {
  nb::list names;
  for (const Format format : all_formats) names.append(format_name(format));
  module.attr("formats") = nb::tuple(names);
  module.def(
      "block_depth", [](std::string_view name) { return block_depth(format_named(name)); },
      "format"_a);

  nb::class_<Weights>(module, "Weights", nb::is_weak_referenceable())
      .def_static("from_f32", from_f32, "format"_a, "array"_a, "threads"_a = 0)
      .def_static("from_bytes", from_bytes, "format"_a, "buffer"_a, "rows"_a, "cols"_a,
                  "threads"_a = 0)
      .def_prop_ro("shape", [](const Weights& w) { return std::pair(w.rows(), w.cols()); })
      .def_prop_ro("format", [](const Weights& w) { return format_name(w.format()); })
      .def_prop_ro("nbytes", [](const Weights& w) { return w.memory_bytes(); })
      .def("dequantize", dequantize)
      .def("to_bytes", to_bytes)
      .def("__getstate__", pickle)
      .def("__setstate__", unpickle)
      .def("__repr__",
           [](const Weights& w) {
             return nb::str("<qkern.Weights {} ({}, {})>")
                 .format(format_name(w.format()), w.rows(), w.cols());
           })
      .attr("__module__") = "qkern";
}

}  // namespace qkern::python
