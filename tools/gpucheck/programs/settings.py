"""What the kernel of fused.py reads from another module."""

GAIN = 1
