package model

// EditorRoute is the websocket on which `kdev lsp` sends Interest, and receives Annotations.
const EditorRoute = "/api/editor"

// EditorFormat changes when an older `kdev lsp` could misread Annotations.
const EditorFormat = 1

// Interest is what an editor shows. Its paths, and those of Annotations, are absolute and real.
type Interest struct {
	Number int        `json:"number"` // grows with each message
	Files  []OpenFile `json:"files"`  // the most recently used first
}

// OpenFile is a file that an editor has open.
type OpenFile struct {
	Path  string `json:"path"`
	Saved bool   `json:"saved"` // since it was opened
	Hover int    `json:"hover"` // the line that was last asked about, or 0
}

// Annotations is all that an editor is to show.
type Annotations struct {
	Format   int `json:"format"`
	Interest int `json:"interest"` // the number of the last that it answers
	// Files holds the open files that kdev has something to say of, and all others that have messages.
	Files map[string]Annotated `json:"files"`
	// Problems have no place in a file.
	Problems []string `json:"problems"`
}

// Annotated is what kdev says of one content of a file.
type Annotated struct {
	Name string `json:"name"` // as the dashboard knows it
	// Lines is that content. For a file that is not open, only the lines with a message are filled in.
	Lines    []string  `json:"lines"`
	Kernel   string    `json:"kernel"` // the one that stands for the file; "" if none reads it
	Messages []Message `json:"messages"`
	Lenses   []Lens    `json:"lenses"`
	Hover    *Hover    `json:"hover"`
}

// MessageKind says what a message is about.
type MessageKind string

// The kinds of message.
const (
	ErrorMessage    MessageKind = "error"
	WarningMessage  MessageKind = "warning"
	NoticeMessage   MessageKind = "notice"
	NoEffectMessage MessageKind = "no-effect"
	SkippedMessage  MessageKind = "skipped"
)

// Message is a remark on some lines.
type Message struct {
	LineRange
	Column  int         `json:"column"` // in bytes, from 1; 0 means the whole lines
	Kind    MessageKind `json:"kind"`
	Verdict Verdict     `json:"verdict"` // for NoEffectMessage
	Text    string      `json:"text"`
}

// Lens is the figures of the function that a line defines.
type Lens struct {
	Line   int    `json:"line"`
	Text   string `json:"text"`
	Kernel string `json:"kernel"`
	Since  int    `json:"since"` // the number of the baseline's build, if that is not the one before
}

// Hover is what a line gave, or why it gave nothing.
type Hover struct {
	Line    int        `json:"line"`
	Summary string     `json:"summary"`
	Details []string   `json:"details"`
	Code    []LineCode `json:"code"`
	Pending bool       `json:"pending"` // more is being worked out
}
