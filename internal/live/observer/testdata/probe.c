/* A program without a GPU library must find none, and dlsym must work for it as before. */
#include <dlfcn.h>
#include <stdio.h>

int main(void) {
	void *launch = dlsym(RTLD_DEFAULT, "cuLaunchKernel"), *build = dlsym(dlopen(NULL, RTLD_LAZY), "clBuildProgram");
	int has_error = dlerror() != NULL;
	printf("%d %d %d %d\n", !launch, !build, has_error, dlsym(RTLD_NEXT, "puts") == (void *)puts);
	return 0;
}
