#include "arrays.hpp"

#include <cstdint>
#include <utility>

namespace qkern::python {
namespace {

using namespace nb::literals;

// What is used of NumPy. It outlives every call, so these are never released.
nb::handle ndarray, array, empty, float32;

// No object is a tensor until PyTorch has been imported.
bool is_a_tensor(nb::handle object) {
  const nb::handle torch = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
  return torch.is_valid() && !torch.is_none() && nb::isinstance(object, torch.attr("Tensor"));
}

[[noreturn]] void refuse(const char* argument, const char* what, nb::handle found,
                         const char* expected) {
  throw nb::type_error(
      nb::str("{} {} {}, expected {}").format(argument, what, found, expected).c_str());
}

nb::object array_of_tensor(const char* argument, nb::handle tensor) {
  const nb::module_ torch = nb::module_::import_("torch");
  if (!nb::cast<bool>(tensor.attr("is_cpu"))) {
    refuse(argument, "is on", tensor.attr("device"), "the CPU");
  }
  if (!tensor.attr("dtype").is(torch.attr("float32"))) {
    refuse(argument, "has dtype", tensor.attr("dtype"), "float32");
  }
  if (nb::cast<bool>(tensor.attr("requires_grad")) &&
      nb::cast<bool>(torch.attr("is_grad_enabled")())) {
    refuse(argument, "needs", nb::str("a gradient"),
           "a detached tensor; qkern.torch has gradients");
  }
  return tensor.attr("numpy")("force"_a = true);
}

}  // namespace

void import_numpy() {
  const nb::module_ numpy = nb::module_::import_("numpy");
  ndarray = nb::getattr(numpy, "ndarray").release();
  array = nb::getattr(numpy, "array").release();
  empty = nb::getattr(numpy, "empty").release();
  float32 = numpy.attr("dtype")("float32").release();
}

std::string text_of_shape(std::span<const std::size_t> shape) {
  nb::list extents;
  for (const std::size_t extent : shape) extents.append(extent);
  return nb::repr(nb::tuple(extents)).c_str();
}

FloatRows::FloatRows(const char* argument, nb::handle object, Use use) {
  original_ = nb::borrow(object);
  if (!nb::isinstance(object, ndarray)) {
    is_tensor_ = is_a_tensor(object);
    if (!is_tensor_) refuse(argument, "is a", nb::inst_name(object), "a float32 array or tensor");
    original_ = array_of_tensor(argument, object);
  }
  if (take(original_, use)) return;

  const nb::object dtype = original_.attr("dtype");
  if (!dtype.attr("name").equal(nb::str("float32")))
    refuse(argument, "has dtype", dtype, "float32");
  if (use == Use::write && !nb::cast<bool>(original_.attr("flags").attr("writeable"))) {
    throw nb::value_error(
        nb::str("{} is read-only, expected it writable").format(argument).c_str());
  }
  copy_ = array(original_, float32, "order"_a = "C");
  take(copy_, use);
}

bool FloatRows::take(nb::handle candidate, Use use) {
  if (use == Use::write) {
    nb::ndarray<> writable;
    if (!nb::try_cast(candidate, writable, false)) return false;
  }
  if (!nb::try_cast(candidate, held_, false) || held_.dtype() != nb::dtype<float>()) return false;
  shape_.assign(held_.shape_ptr(), held_.shape_ptr() + held_.ndim());
  const std::size_t cols = shape_.empty() ? 1 : shape_.back();
  const bool is_empty = held_.size() == 0;
  if (!is_empty && cols > 1 && held_.stride(held_.ndim() - 1) != 1) return false;

  count_ = 1;
  stride_ = cols;
  for (std::size_t axis = shape_.empty() ? 0 : shape_.size() - 1; axis-- > 0;
       count_ *= shape_[axis]) {
    if (is_empty || shape_[axis] == 1) continue;
    const std::int64_t step = held_.stride(axis);
    if (count_ == 1 && use != Use::read_unspaced && std::cmp_greater(step, cols)) {
      stride_ = static_cast<std::size_t>(step);
    }
    if (std::cmp_not_equal(step, count_ * stride_)) return false;
  }
  auto* const first = static_cast<float*>(const_cast<void*>(held_.data()));
  values_ = {first, is_empty ? 0 : (count_ - 1) * stride_ + cols};
  return is_empty || reinterpret_cast<std::uintptr_t>(first) % alignof(float) == 0;
}

void FloatRows::write_back() const {
  if (copy_.is_valid()) original_[nb::ellipsis()] = copy_;
}

NewArray::NewArray(std::span<const std::size_t> shape) {
  const nb::object extents = nb::steal(PyTuple_New(static_cast<Py_ssize_t>(shape.size())));
  if (!extents.is_valid()) throw nb::python_error();
  Py_ssize_t axis = 0;
  for (const std::size_t extent : shape) {
    PyTuple_SetItem(extents.ptr(), axis++, nb::int_(extent).release().ptr());
  }
  object = empty(extents, float32);
  const auto held = nb::cast<nb::ndarray<float>>(object, false);
  values = {held.data(), held.size()};
}

nb::object as_tensor(nb::handle values) {
  return nb::module_::import_("torch").attr("from_numpy")(values);
}

}  // namespace qkern::python
