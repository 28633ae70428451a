package gpu

import (
	"context"
	"errors"
	"slices"
	"strconv"
)

// busyPercent is more than a desktop's compositor uses.
const busyPercent = 25

// usage says which of the visible NVIDIA GPUs are free.
type usage struct {
	visible int
	idle    []string // UUIDs
}

// surveyUse counts a GPU as busy if a program has a context on it. A container
// is not shown other containers' programs, so it asks for the load as well.
func surveyUse(ctx context.Context, env toolEnv) (usage, error) {
	cards, err := nvidiaCards(ctx, env)
	cards, certain := visibleNVIDIA(cards, env)
	if len(cards) == 0 {
		return usage{}, err
	}
	use := usage{visible: len(cards)}
	programs, programsErr := query(ctx, env, "--query-compute-apps=gpu_uuid,pid", 2)
	loads, loadsErr := query(ctx, env, "--query-gpu=uuid,utilization.gpu", 2)
	if err := errors.Join(programsErr, loadsErr); err != nil {
		return use, err
	}
	busy := map[string]bool{}
	for _, row := range programs {
		busy[row[0]] = true
	}
	for _, row := range loads {
		if percent, _ := strconv.Atoi(row[1]); percent >= busyPercent {
			busy[row[0]] = true
		}
	}
	if !certain && slices.ContainsFunc(cards, func(c card) bool { return busy[c.uuid] }) {
		return use, nil // the busy one may be the one that is meant
	}
	for _, card := range cards {
		if !busy[card.uuid] {
			use.idle = append(use.idle, card.uuid)
		}
	}
	return use, nil
}
