//go:build !amd64

package lanes

func accelerated() []*Set { return nil }
