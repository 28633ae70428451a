#version 450

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, rgba16f) readonly uniform image2D scene;
layout(binding = 1, rgba8) writeonly uniform image2D screen;
layout(push_constant) uniform Camera { float exposure; };

// Reinhard's operator, then gamma.
void main() {
  const ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
  if (any(greaterThanEqual(pixel, imageSize(scene)))) return;

  const vec3 light = imageLoad(scene, pixel).rgb * exposure;
  imageStore(screen, pixel, vec4(pow(light / (1.0 + light), vec3(1.0 / 2.2)), 1.0));
}
