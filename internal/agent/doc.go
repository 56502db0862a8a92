// Package agent is the cell: the resident process of a scope, which runs its
// commands and does its file work. In a sandbox it is inside, so the kernel
// enforces the rules on both. It serves one owner on stdin and stdout, and when
// that owner goes it ends all that it started.
//
// A cell is our own executable, started with Args. This package's init takes that
// process over, so a program that embeds toolkeeper needs no code for it.
package agent

// Args start a cell.
var Args = []string{"agent", "--toolkeeper-cell"}
