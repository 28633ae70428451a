package families

// LauncherVariables lists the variables with which CMake puts a launcher in front of a GPU compiler.
func LauncherVariables() []string {
	return []string{"CMAKE_CUDA_COMPILER_LAUNCHER", "CMAKE_HIP_COMPILER_LAUNCHER"}
}
