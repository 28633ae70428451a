#define TILE 16

// Launch work-groups of TILE x TILE. The tile keeps both the reads and the writes coalesced.
kernel void transpose(global const float* in, global float* out, int rows, int cols) {
  local float tile[TILE][TILE + 1];  // The extra column avoids bank conflicts.
  const int x = get_local_id(0), y = get_local_id(1);
  const int row = get_group_id(1) * TILE, col = get_group_id(0) * TILE;

  if (row + y < rows && col + x < cols) tile[y][x] = in[(size_t)(row + y) * cols + col + x];
  barrier(CLK_LOCAL_MEM_FENCE);
  if (col + y < cols && row + x < rows) out[(size_t)(col + y) * rows + row + x] = tile[x][y];
}
