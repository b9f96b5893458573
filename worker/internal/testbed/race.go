//go:build race

package testbed

const racing = true
