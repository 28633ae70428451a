// The helper of each part of blas.cl.
static global TYPE* element_TYPE(global TYPE* vector, int stride) { return vector + get_global_id(0) * stride; }
