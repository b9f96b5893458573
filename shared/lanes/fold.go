package lanes

// The folds round as gen's do. Whole blocks of four rows go to four accumulators,
// which are joined in pairs and then to the total; the other rows follow one by one.

func sumPortable(c *Call, from, n int) {
	d, whole := c.Dst.entry(0), n&^3
	if whole > 0 {
		a := c.A.from(from)
		for l := 0; l < Width-1; l += 2 {
			var p0, p1, p2, p3, q0, q1, q2, q3 float64
			for i := 0; i < whole; i += 4 {
				r0, r1, r2, r3 := a.row(i), a.row(i+1), a.row(i+2), a.row(i+3)
				p0, p1, p2, p3 = p0+r0[l], p1+r1[l], p2+r2[l], p3+r3[l]
				q0, q1, q2, q3 = q0+r0[l+1], q1+r1[l+1], q2+r2[l+1], q3+r3[l+1]
			}
			d[l] += (p0 + p1) + (p2 + p3)
			d[l+1] += (q0 + q1) + (q2 + q3)
		}
	}
	for i := whole; i < n; i++ {
		d.add(c.A.from(from).row(i))
	}
}

// compound is (1+q)(1+a) - 1. The conversion forbids fusing.
func compound(q, a float64) float64 { return float64(q*(1+a)) + a }

func compoundPortable(c *Call, from, n int) {
	d, a, whole := c.Dst.entry(0), c.A.from(from), n&^3
	for l := range Width {
		var total float64
		if whole > 0 {
			var q0, q1, q2, q3 float64
			for i := 0; i < whole; i += 4 {
				q0, q1 = compound(q0, a.row(i)[l]), compound(q1, a.row(i + 1)[l])
				q2, q3 = compound(q2, a.row(i + 2)[l]), compound(q3, a.row(i + 3)[l])
			}
			total = compound(total, compound(compound(q0, q1), compound(q2, q3)))
		}
		for i := whole; i < n; i++ {
			total = compound(total, a.row(i)[l])
		}
		d[l] = total
	}
}
