// y += a * x. Launch one work-item for each element.
kernel void axpy_TYPE(TYPE a, global TYPE* x, int x_stride, global TYPE* y, int y_stride) {
  *element_TYPE(y, y_stride) += a * *element_TYPE(x, x_stride);
}
