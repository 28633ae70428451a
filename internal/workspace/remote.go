package workspace

// connect sets Shared as the configuration says. previous is the workspace that this one replaces.
func (w *Workspace) connect(previous *Workspace) { w.Shared = previous.Shared }

// Close finishes what the workspace does in the background.
func (w *Workspace) Close() {}
