"""Writes one entry point for each function in activations.h."""
import re
from pathlib import Path

header = Path("include/demo/activations.h").read_text(encoding="utf-8")
lines = ["// Written by tools/gen_entries.py. Do not edit."]
lines += [f"ELEMENTWISE({name})" for name in re.findall(r"^DEVICE_INLINE float (\w+)\(", header, re.M)]
Path("gen/entries.inc").write_text("\n".join(lines) + "\n")
