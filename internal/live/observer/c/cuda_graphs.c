/* An instantiated graph launches its functions past the launch hooks, and keeps the code that it
 * was made with. The observer counts those launches, and tells kdev which functions a graph holds. */
#include "driver.h"

#include <stdlib.h>

struct member {
	struct function *function;
	struct member *next;
};

/* The members of each instantiated graph. CUDA lets only one thread use a graph at a time. */
static struct map graphs;

void restart_graphs(void) { graphs = (struct map){0}; }

static struct member *members_of(void *instance) {
	pthread_mutex_lock(&lock);
	struct member *members = map_get(&graphs, instance);
	pthread_mutex_unlock(&lock);
	return members;
}

/* After this, any function may run from a graph. */
static void note_unseen_nodes(void) {
	static _Atomic bool told;
	if (atomic_exchange(&told, true)) return;
	struct event e = event_begin("opaque-graph");
	event_send(&e);
}

static void add_member(void *instance, const struct kernel_node *node) {
	bool is_kernel;
	struct function *f = cuda_function(node->function ? node->function : node->kernel, &is_kernel);
	struct member *member = f ? malloc(sizeof *member) : NULL;
	if (!member || !f->module->id) note_unseen_nodes();
	if (!member) return;
	note_shape(f, &node->shape);
	f->slot->graphs++;
	pthread_mutex_lock(&lock);
	*member = (struct member){f, map_get(&graphs, instance)};
	map_set(&graphs, instance, member);
	pthread_mutex_unlock(&lock);
}

static void add_nodes(void *instance, void *graph) {
	size_t count = 0;
	void **nodes = CU(cuGraphGetNodes, graph, NULL, &count) ? NULL : calloc(count + 1, sizeof *nodes);
	if (!nodes || (count && CU(cuGraphGetNodes, graph, nodes, &count))) {
		note_unseen_nodes();
		count = 0;
	}
	for (size_t i = 0; i < count; i++) {
		int type = NODE_CONDITIONAL;
		void *child, *function;
		struct kernel_node node = {0};
		CU(cuGraphNodeGetType, nodes[i], &type);
		if (type == NODE_KERNEL && !CU(cuGraphKernelNodeGetParams_v2, nodes[i], &node)) {
			/* The hook learns which library the node's function is from. */
			if (node.kernel && cuKernelGetFunction(&function, node.kernel) == 0 && function == node.function) node.function = NULL;
			add_member(instance, &node);
		} else if (type == NODE_GRAPH && !CU(cuGraphChildGraphNodeGetGraph, nodes[i], &child)) {
			add_nodes(instance, child);
		} else if (type == NODE_KERNEL || type == NODE_GRAPH || type == NODE_CONDITIONAL) {
			note_unseen_nodes();
		}
	}
	free(nodes);
}

static void forget(void *instance) {
	pthread_mutex_lock(&lock);
	for (struct member *member = map_get(&graphs, instance), *next; member; member = next) {
		next = member->next;
		member->function->slot->graphs--;
		free(member);
	}
	map_set(&graphs, instance, NULL);
	pthread_mutex_unlock(&lock);
}

static int note_graph(int error, void **instance, void *graph) {
	if (!error && observing()) {
		forget(*instance);
		add_nodes(*instance, graph);
	}
	return error;
}

/* A node may be given another function. The one that it had stays a member, which errs toward "still old". */
static int note_node(int error, void *instance, const struct kernel_node *node) {
	if (error || !observing()) return error;
	bool is_kernel;
	struct function *f = cuda_function(node->function ? node->function : node->kernel, &is_kernel);
	struct member *member = members_of(instance);
	while (member && member->function != f) member = member->next;
	if (!member) add_member(instance, node);
	return 0;
}

static int note_launch(int error, void *instance) {
	for (struct member *member = observing() ? members_of(instance) : NULL; member; member = member->next) {
		count_launch(member->function, NULL, error);
	}
	return error;
}

CUDA_HOOK(cuGraphInstantiate_v2, cuGraphInstantiate, 11030, false, void **instance, void *graph, void *node, char *log, size_t size) {
	return note_graph(REAL(cuGraphInstantiate_v2)(instance, graph, node, log, size), instance, graph);
}

CUDA_HOOK(cuGraphInstantiateWithFlags, cuGraphInstantiateWithFlags, 12000, false, void **instance, void *graph, unsigned long long flags) {
	return note_graph(REAL(cuGraphInstantiateWithFlags)(instance, graph, flags), instance, graph);
}

#define STREAM_HOOKS(suffix, per_thread) \
	CUDA_HOOK(cuGraphInstantiateWithParams##suffix, cuGraphInstantiateWithParams, 12000, per_thread, void **instance, void *graph, void *params) { \
		return note_graph(REAL(cuGraphInstantiateWithParams##suffix)(instance, graph, params), instance, graph); \
	} \
	CUDA_HOOK(cuGraphLaunch##suffix, cuGraphLaunch, 12000, per_thread, void *instance, void *stream) { \
		return note_launch(REAL(cuGraphLaunch##suffix)(instance, stream), instance); \
	}

STREAM_HOOKS(, false)
STREAM_HOOKS(_ptsz, true)

CUDA_HOOK(cuGraphExecUpdate_v2, cuGraphExecUpdate, 12000, false, void *instance, void *graph, void *result) {
	return note_graph(REAL(cuGraphExecUpdate_v2)(instance, graph, result), &instance, graph);
}

CUDA_HOOK(cuGraphExecKernelNodeSetParams_v2, cuGraphExecKernelNodeSetParams, 12000, false, void *instance, void *node, const struct kernel_node *params) {
	return note_node(REAL(cuGraphExecKernelNodeSetParams_v2)(instance, node, params), instance, params);
}

struct any_node {
	int type, reserved[3];
	struct kernel_node kernel;
};

CUDA_HOOK(cuGraphExecNodeSetParams, cuGraphExecNodeSetParams, 12020, false, void *instance, void *node, struct any_node *params) {
	int error = REAL(cuGraphExecNodeSetParams)(instance, node, params);
	return !error && params->type == NODE_KERNEL ? note_node(0, instance, &params->kernel) : error;
}

CUDA_HOOK(cuGraphExecDestroy, cuGraphExecDestroy, 12000, false, void *instance) {
	if (observing()) forget(instance);
	return REAL(cuGraphExecDestroy)(instance);
}

struct hook *const graph_hooks[] = {
	&hook_cuGraphInstantiate_v2, &hook_cuGraphInstantiateWithFlags, &hook_cuGraphInstantiateWithParams, &hook_cuGraphInstantiateWithParams_ptsz,
	&hook_cuGraphLaunch, &hook_cuGraphLaunch_ptsz, &hook_cuGraphExecUpdate_v2, &hook_cuGraphExecKernelNodeSetParams_v2,
	&hook_cuGraphExecNodeSetParams, &hook_cuGraphExecDestroy,
	NULL,
};
