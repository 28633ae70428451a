package gpu

import (
	"context"
	"fmt"
	"strings"

	"github.com/kdev-tools/kdev/internal/model"
)

const smiTool = "nvidia-smi"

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

// nvidiaCards lists the GPUs in PCI order, as nvidia-smi does.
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
