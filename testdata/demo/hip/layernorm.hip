#include "../impl/layernorm.cpp"
