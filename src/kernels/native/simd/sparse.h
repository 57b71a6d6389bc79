// The sparse kernels of each type and algebra. The rarer ones have fewer widths of panel, to keep the build short.
#pragma once
#include "log-product.h"
#include "sparse-sample.h"

namespace einpath {
namespace {

template <class A, int VECTORS, bool EVERY_WIDTH = false, SparseKernel SAMPLE = nullptr, SparseKernel DIVIDE = nullptr,
          class Wide = A>
constexpr SparseKernels SPARSE{
    ELEMENT<A>, clear<A>, gather<A, VECTORS, EVERY_WIDTH>, scatter<A>, pair<A, Wide>, SAMPLE, DIVIDE, fold<A, CONSTANT>,
};

template <class T>
using SumProduct = Real<T, Plus<T>, Times<T>>;

template <class T>
const SparseKernels* sparseOfFloat(int algebra) {
  constexpr int VECTORS = VECTOR == 32 ? 8 : 4;
  if (algebra == PLUS_TIMES)
    return &SPARSE<SumProduct<T>, 8, true, sample<SumProduct<T>>, divide<T>, SumProduct<double>>;
  if (algebra == MAX_PLUS) return &SPARSE<Real<T, Extreme<T, true>, Plus<T>>, 2>;
  if (algebra == MIN_PLUS) return &SPARSE<Real<T, Extreme<T, false>, Plus<T>>, 2>;
  if (algebra == MAX_TIMES) return &SPARSE<Real<T, Extreme<T, true>, Times<T>>, VECTORS>;
  if (algebra == MIN_TIMES) return &SPARSE<Real<T, Extreme<T, false>, Times<T>>, VECTORS>;
  return algebra == LOG_PLUS ? &SPARSE<LogOfSum<T>, 1> : nullptr;
}

const SparseKernels* sparseKernelsOf(Type type, int algebra) {
  if (type == FLOAT32) return sparseOfFloat<float>(algebra);
  if (type == FLOAT64) return sparseOfFloat<double>(algebra);
  if (algebra != PLUS_TIMES) return nullptr;
  if (type == COMPLEX64) return &SPARSE<Complex<float>, 2, false, sample<Complex<float>>>;
  if (type == COMPLEX128) return &SPARSE<Complex<double>, 2, false, sample<Complex<double>>>;
  if (type == INT32) return &SPARSE<SumProduct<int32_t>, 1>;
  if (type == INT64) return &SPARSE<SumProduct<int64_t>, 1>;
  return &SPARSE<Real<uint8_t, Or, And>, 1>;
}

}  // namespace
}  // namespace einpath
