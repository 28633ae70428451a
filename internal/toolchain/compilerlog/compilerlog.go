// Package compilerlog turns compiler output into diagnostics that the terminal, JSON and the page share.
package compilerlog
