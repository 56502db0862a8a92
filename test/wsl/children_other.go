//go:build !windows

package main

import "errors"

func children(int, string) ([]int, error) { return nil, errors.ErrUnsupported }
