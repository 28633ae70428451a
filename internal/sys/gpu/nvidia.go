package gpu

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
	"github.com/kdev-tools/kdev/internal/sys/environ"
)

const smiTool = "nvidia-smi"

// card is an NVIDIA GPU. nvidia-smi lists cards in PCI order.
type card struct {
	model.Device
	uuid string
}

// query returns nvidia-smi's rows of so many columns, and none if it is not installed.
func query(ctx context.Context, env toolEnv, option string, columns int) ([][]string, error) {
	smi := env.find(smiTool)
	if smi == "" {
		return nil, nil
	}
	out, err := env.ask(ctx, smi, option, "--format=csv,noheader,nounits")
	var rows [][]string
	for line := range strings.Lines(out) {
		if row := strings.SplitN(strings.TrimSpace(line), ", ", columns); len(row) == columns {
			rows = append(rows, row)
		}
	}
	return rows, err
}

func nvidiaCards(ctx context.Context, env toolEnv) ([]card, error) {
	rows, err := query(ctx, env, "--query-gpu=uuid,compute_cap,driver_version,name", 4)
	var cards []card
	for _, row := range rows {
		if arch, ok := nvidiaArch(row[1]); ok {
			cards = append(cards, card{model.Device{Vendor: model.NVIDIA, Name: row[3], Arch: arch, Driver: row[2]}, row[0]})
		}
	}
	return cards, err
}

// nvidiaArch names the target of a compute capability. Each one from 9.0 on has
// an "a" target, which alone allows instructions such as wgmma.
func nvidiaArch(capability string) (string, bool) {
	var major, minor int
	if _, err := fmt.Sscanf(capability, "%d.%d", &major, &minor); err != nil {
		return "", false
	}
	arch := fmt.Sprintf("sm_%d%d", major, minor)
	if major >= 9 {
		arch += "a"
	}
	return arch, true
}

// visibleCards applies CUDA_VISIBLE_DEVICES. Where it cannot tell which cards
// are meant, it returns them all and certain is false.
func visibleCards(cards []card, env toolEnv) (visible []card, certain bool) {
	list, set := environ.Lookup(env, "CUDA_VISIBLE_DEVICES")
	if !set {
		return cards, true
	}
	// CUDA counts the fastest card first, and equal ones in PCI order.
	pciOrder := environ.Get(env, "CUDA_DEVICE_ORDER") == "PCI_BUS_ID" ||
		!slices.ContainsFunc(cards, func(c card) bool { return c.Name != cards[0].Name })
	for entry := range strings.SplitSeq(list, ",") {
		entry = strings.TrimSpace(entry)
		index, err := strconv.Atoi(entry)
		switch {
		case strings.HasPrefix(entry, "MIG-"), err == nil && index >= 0 && !pciOrder:
			return cards, false
		case strings.HasPrefix(entry, "GPU-"):
			index = slices.IndexFunc(cards, func(c card) bool { return strings.HasPrefix(c.uuid, entry) })
		case err != nil:
			index = -1
		}
		if index < 0 || index >= len(cards) {
			break // as CUDA does at the first entry that names no card
		}
		visible = append(visible, cards[index])
	}
	return visible, true
}
