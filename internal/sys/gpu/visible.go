package gpu

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/environ"
)

// card is a GPU. uuid is "" if it is not known.
type card struct {
	model.Device
	uuid string
}

// choose reads a list of indices and UUIDs as the vendors' runtimes do: up to the first entry that names no card.
// At an entry that isUnclear, it cannot tell which cards are meant, so it returns all and certain is false.
func choose(cards []card, list string, isUnclear func(entry string) bool) (chosen []card, certain bool) {
	for entry := range strings.SplitSeq(list, ",") {
		entry = strings.TrimSpace(entry)
		index := indexOf(cards, entry)
		if isUnclear(entry) {
			return cards, false
		} else if index < 0 || index >= len(cards) {
			break
		}
		chosen = append(chosen, cards[index])
	}
	return chosen, true
}

// indexOf reads an index or the start of a UUID. It is negative for anything else.
func indexOf(cards []card, entry string) int {
	if strings.HasPrefix(entry, "GPU-") {
		return slices.IndexFunc(cards, func(c card) bool { return strings.HasPrefix(c.uuid, entry) })
	}
	if index, err := strconv.Atoi(entry); err == nil {
		return index
	}
	return -1
}

// visibleNVIDIA applies CUDA_VISIBLE_DEVICES to cards in PCI order, as choose does.
func visibleNVIDIA(cards []card, env toolEnv) (visible []card, certain bool) {
	list, set := environ.Lookup(env, "CUDA_VISIBLE_DEVICES")
	if !set {
		return cards, true
	}
	// CUDA counts the fastest card first, and equal ones in PCI order.
	pciOrder := environ.Get(env, "CUDA_DEVICE_ORDER") == "PCI_BUS_ID" ||
		!slices.ContainsFunc(cards, func(c card) bool { return c.Name != cards[0].Name })
	return choose(cards, list, func(entry string) bool {
		index, err := strconv.Atoi(entry)
		return strings.HasPrefix(entry, "MIG-") || err == nil && index >= 0 && !pciOrder
	})
}

// visibleAMD filters twice, as a HIP program does: the ROCr runtime first, then HIP among those that are left.
// ROCr takes an empty list for none, and HIP takes it for unset.
func visibleAMD(cards []card, env toolEnv) []card {
	filter := func(list string) {
		cards, _ = choose(cards, strings.ToUpper(list), func(entry string) bool {
			return strings.HasPrefix(entry, "GPU-") && indexOf(cards, entry) < 0 && slices.ContainsFunc(cards, func(c card) bool { return c.uuid == "" })
		})
	}
	if list, set := environ.Lookup(env, "ROCR_VISIBLE_DEVICES"); set {
		filter(list)
	}
	if list := cmp.Or(environ.Get(env, "HIP_VISIBLE_DEVICES"), environ.Get(env, "CUDA_VISIBLE_DEVICES")); list != "" {
		filter(list)
	}
	return cards
}
