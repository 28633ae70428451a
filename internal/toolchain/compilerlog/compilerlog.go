// Package compilerlog turns compiler output into diagnostics that the terminal, JSON and the page share.
//
// It also moves a stored log to today's lines (relocate.go), and reads from an error what a guessed command lacks (lack.go).
package compilerlog
