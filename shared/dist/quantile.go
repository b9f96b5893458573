package dist

// HasQuantile reports whether d's quantiles have a closed form, which makes a
// bounded draw as cheap as any other.
func (d *Dist) HasQuantile() bool { return d.quantile != nil }
