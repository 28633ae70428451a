package gpu

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/environ"
)

// agent is an AMD GPU. uuid is "" if it is not known.
type agent struct {
	model.Device
	uuid string
}

// visibleAgents filters twice, as a HIP program does: the ROCr runtime first, then HIP among those that are left.
// ROCr takes an empty list for none, and HIP takes it for unset.
func visibleAgents(agents []agent, env toolEnv) []agent {
	if list, set := environ.Lookup(env, "ROCR_VISIBLE_DEVICES"); set {
		agents = chooseAgents(agents, list)
	}
	if list := cmp.Or(environ.Get(env, "HIP_VISIBLE_DEVICES"), environ.Get(env, "CUDA_VISIBLE_DEVICES")); list != "" {
		agents = chooseAgents(agents, list)
	}
	return agents
}

// chooseAgents reads indices and UUIDs up to the first that names no GPU. If it cannot tell which is meant, it keeps all.
func chooseAgents(agents []agent, list string) (chosen []agent) {
	for entry := range strings.SplitSeq(strings.ToUpper(list), ",") {
		entry = strings.TrimSpace(entry)
		index, err := strconv.Atoi(entry)
		if strings.HasPrefix(entry, "GPU-") {
			index = slices.IndexFunc(agents, func(a agent) bool { return strings.HasPrefix(a.uuid, entry) })
			if index < 0 && slices.ContainsFunc(agents, func(a agent) bool { return a.uuid == "" }) {
				return agents
			}
		} else if err != nil {
			break
		}
		if index < 0 || index >= len(agents) {
			break
		}
		chosen = append(chosen, agents[index])
	}
	return chosen
}
