// Written by tools/gen_entries.py. Do not edit.
ELEMENTWISE(relu)
ELEMENTWISE(gelu)
