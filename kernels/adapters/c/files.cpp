// GGUF files.
#include <deque>
#include <vector>

#include <qkern/gguf.hpp>

#include "boundary.hpp"

using namespace qkern;
using namespace qkern::c;

struct qkern_gguf {
  explicit qkern_gguf(const char* path) : file(reinterpret_cast<const char8_t*>(path)) {
    for (const GgufTensor& tensor : file.tensors()) {
      tensors.push_back({texts.emplace_back(tensor.name).c_str(),
                         texts.emplace_back(tensor.type_name).c_str(),
                         tensor.format ? format_name(*tensor.format).data() : nullptr, tensor.rows,
                         tensor.cols, tensor.matrices, tensor.bytes.data(), tensor.bytes.size()});
    }
  }

  GgufFile file;
  std::deque<std::string> texts;  // the file's have no zero at their end
  std::vector<qkern_tensor> tensors;
};

namespace {

const GgufTensor& tensor_named(const qkern_gguf* file, const char* name) {
  if (const GgufTensor* tensor = required("file", file)->file.find(required("name", name))) {
    return *tensor;
  }
  throw NotFound(std::string("qkern: the file has no tensor \"") + name + '"');
}

template <class T>
T value_named(const qkern_gguf* file, const char* key) {
  if (const auto value = required("file", file)->file.find_value<T>(required("key", key))) {
    return *value;
  }
  throw NotFound(std::string("qkern: the file's metadata has no key \"") + key + '"');
}

}  // namespace

qkern_status qkern_gguf_open(const char* path, qkern_gguf** file) {
  return status_of([&] {
    required("file", file);
    *file = new qkern_gguf(required("path", path));
  });
}

void qkern_gguf_close(qkern_gguf* file) {
  delete file;
}

const qkern_tensor* qkern_gguf_tensor_at(const qkern_gguf* file, size_t index) {
  return file != nullptr && index < file->tensors.size() ? &file->tensors[index] : nullptr;
}

qkern_status qkern_gguf_tensor(const qkern_gguf* file, const char* name,
                               const qkern_tensor** tensor) {
  return status_of([&] {
    const GgufTensor* const found = &tensor_named(file, name);
    *required("tensor", tensor) = file->tensors.data() + (found - file->file.tensors().data());
  });
}

qkern_status qkern_gguf_weights(const qkern_gguf* file, const char* name, size_t matrix,
                                const qkern_options* options, qkern_weights** weights) {
  return make_weights(
      weights, [&] { return tensor_named(file, name).weights(matrix, options_of(options)); });
}

qkern_status qkern_gguf_integer(const qkern_gguf* file, const char* key, int64_t* value) {
  return status_of([&] { *required("value", value) = value_named<int64_t>(file, key); });
}

qkern_status qkern_gguf_number(const qkern_gguf* file, const char* key, double* value) {
  return status_of([&] { *required("value", value) = value_named<double>(file, key); });
}

qkern_status qkern_gguf_text(const qkern_gguf* file, const char* key, const char** text,
                             size_t* length) {
  return status_of([&] {
    required("length", length);
    const auto value = value_named<std::string_view>(file, key);
    *required("text", text) = value.data();
    *length = value.size();
  });
}
