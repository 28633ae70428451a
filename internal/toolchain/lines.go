package toolchain

// Line ties a line of a source to the tokens of a pass. When two views have the same tokens,
// it tells whether a message about a line of one fits a line of the other.
type Line struct {
	File   string // as the compiler spells it
	Number int
	Token  int // the index of its first token
}
