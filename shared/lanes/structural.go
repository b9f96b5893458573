package lanes

import "math"

func spreadPortable(c *Call, from, n int) {
	for i := range n {
		x, d := c.A.float(from+i), c.Dst.from(from).row(i)
		d[0], d[1], d[2], d[3], d[4], d[5], d[6], d[7] = x, x, x, x, x, x, x, x
	}
}

func gatherPortable(c *Call, from, n int) {
	for i := range n {
		row := *c.A.entry(c.B.index(from + i))
		*c.Dst.from(from).row(i) = row
	}
}

func scatterPortable(c *Call, from, n int) {
	for i := range n {
		row := *c.A.from(from).row(i)
		*c.Dst.entry(c.B.index(from + i)) = row
	}
}

func scatterAddPortable(c *Call, from, n int) {
	for i := range n {
		c.Dst.entry(c.B.index(from + i)).add(c.A.from(from).row(i))
	}
}

func (d *Row) add(a *Row) {
	d[0] += a[0]
	d[1] += a[1]
	d[2] += a[2]
	d[3] += a[3]
	d[4] += a[4]
	d[5] += a[5]
	d[6] += a[6]
	d[7] += a[7]
}

func dotPortable(c *Call, from, n int) {
	for i := range n {
		first := (from + i) * c.Size
		x, b := c.A.float(first), c.B.entry(0)
		s0, s1, s2, s3, s4, s5, s6, s7 := x*b[0], x*b[1], x*b[2], x*b[3], x*b[4], x*b[5], x*b[6], x*b[7]
		for k := 1; k < c.Size; k++ {
			x, b = c.A.float(first+k), c.B.entry(k)
			s0 = math.FMA(x, b[0], s0)
			s1 = math.FMA(x, b[1], s1)
			s2 = math.FMA(x, b[2], s2)
			s3 = math.FMA(x, b[3], s3)
			s4 = math.FMA(x, b[4], s4)
			s5 = math.FMA(x, b[5], s5)
			s6 = math.FMA(x, b[6], s6)
			s7 = math.FMA(x, b[7], s7)
		}
		d := c.Dst.from(from).row(i)
		d[0], d[1], d[2], d[3], d[4], d[5], d[6], d[7] = s0, s1, s2, s3, s4, s5, s6, s7
	}
}

// pick serves every set, as does pickAdd: lanes go their own ways here.
func pick(c *Call, from, n int) {
	size := float64(c.Size)
	for i := range n {
		d := c.Dst.from(from).row(i)
		for l, k := range c.B.from(from).row(i) {
			if k >= 0 && k < size {
				d[l] = c.A.entry(int(k))[l]
			} else {
				d[l] = math.NaN()
			}
		}
	}
}

func pickAdd(c *Call, from, n int) {
	size := float64(c.Size)
	for i := range n {
		a := c.A.from(from).row(i)
		for l, k := range c.B.from(from).row(i) {
			if k >= 0 && k < size {
				c.Dst.entry(int(k))[l] += a[l]
			}
		}
	}
}
