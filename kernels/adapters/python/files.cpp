// GgufFile and its tensors.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include <cstdint>

#include <qkern/gguf.hpp>

#include "bindings.hpp"

namespace qkern::python {
namespace {

using namespace nb::literals;

// A file's text need not be UTF-8, and this loses none of it.
nb::object to_python(std::string_view text) {
  return nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "surrogateescape");
}

template <class Number>
requires std::is_arithmetic_v<Number> nb::object to_python(Number number) {
  return nb::cast(number);
}

template <class T>
nb::object to_python(const std::vector<T>& values) {
  nb::list list;
  for (const T value : values) list.append(to_python(value));
  return list;
}

std::string from_python(const nb::str& text) {
  const nb::bytes bytes(text.attr("encode")("utf-8", "surrogateescape"));
  return {bytes.c_str(), bytes.size()};
}

[[noreturn]] void refuse_key(const nb::str& key) {
  PyErr_SetObject(PyExc_KeyError, key.ptr());
  throw nb::python_error();
}

// As the first of these types that holds it.
template <class T, class... Others>
nb::object value_as(const GgufFile& file, const nb::str& key) {
  try {
    if (const std::optional<T> value = file.find_value<T>(from_python(key)))
      return to_python(*value);
  } catch (const GgufError&) {
    if constexpr (sizeof...(Others) > 0) return value_as<Others...>(file, key);
    throw;
  }
  refuse_key(key);
}

template <class... Types>
constexpr auto value_or_list_as = value_as<Types..., std::vector<Types>...>;

nb::list tensor_names(const GgufFile& file) {
  nb::list names;
  for (const GgufTensor& tensor : file.tensors()) names.append(to_python(tensor.name));
  return names;
}

const GgufTensor& tensor_named(const GgufFile& file, const nb::str& name) {
  if (const GgufTensor* tensor = file.find(from_python(name))) return *tensor;
  refuse_key(name);
}

void raise_gguf_error(const std::exception_ptr& thrown, void* type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const GgufError& error) {
    PyErr_SetObject(static_cast<PyObject*>(type), to_python(error.what()).ptr());
  }
}

}  // namespace

void bind_files(nb::module_& module) {
  PyObject* const error = PyErr_NewException("qkern.GgufError", PyExc_OSError, nullptr);
  module.attr("GgufError") = nb::handle(error);
  nb::register_exception_translator(raise_gguf_error, error);

  nb::class_<GgufTensor>(module, "GgufTensor")
      .def_prop_ro("name", [](const GgufTensor& tensor) { return to_python(tensor.name); })
      .def_ro("type_name", &GgufTensor::type_name)
      .def_ro("matrices", &GgufTensor::matrices)
      .def_prop_ro("shape",
                   [](const GgufTensor& tensor) { return std::pair(tensor.rows, tensor.cols); })
      .def_prop_ro("format",
                   [](const GgufTensor& tensor) {
                     return tensor.format ? std::optional(format_name(*tensor.format))
                                          : std::nullopt;
                   })
      .def(
          "weights",
          [](const GgufTensor& tensor, std::size_t matrix, int threads) {
            return tensor.weights(matrix, {.threads = threads});
          },
          "matrix"_a = 0, "threads"_a = 0, nb::call_guard<Unlocked>());

  nb::class_<GgufFile>(module, "GgufFile")
      .def(nb::init<std::filesystem::path>(), "path"_a)
      .def("__getitem__", tensor_named, nb::rv_policy::reference_internal)
      .def("__contains__",
           [](const GgufFile& file, const nb::str& name) {
             return file.find(from_python(name)) != nullptr;
           })
      .def("__len__", [](const GgufFile& file) { return file.tensors().size(); })
      .def("__iter__", [](const GgufFile& file) { return nb::iter(tensor_names(file)); })
      .def("keys", tensor_names)
      .def("metadata_keys", [](const GgufFile& file) { return to_python(file.keys()); })
      .def("value", value_or_list_as<bool, std::int64_t, std::uint64_t, double, std::string_view>,
           "key"_a);
}

}  // namespace qkern::python
