package trace

import "github.com/kdev-tools/kdev/internal/sys/digest"

// Tokens hashes the pass's tokens and pragmas, without their positions.
func (t *Trace) Tokens() digest.Sum { return t.tokens.Sum() }
