package rebuild

import "github.com/kdev-tools/kdev/internal/preview"

func (l *Loop) Previews() *preview.Previews { return l.previews }
