// x *= a. Launch one work-item for each element.
kernel void scal_TYPE(TYPE a, global TYPE* x, int stride) { *element_TYPE(x, stride) *= a; }
