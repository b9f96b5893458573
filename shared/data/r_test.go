package data

import "testing"

func TestR(t *testing.T) {
	checkReads(t, []readCase{
		{"\"a\" <- 4L; `b.c` = -.5e1\n'd' <- 3:1", "a=4; b.c=-5; d[3]=3 2 1"},
		{"x <- c(a = 1, `b c` = - 2, -1:1, NULL, c(NA_real_, Inf, -Inf), TRUE, F, 0x1p-2,)", "x[11]=1 -2 -1 0 1 NaN +Inf -Inf 1 0 0.25"},
		{"x <- c(7)\nn <- NULL\ne <- numeric(0)\ni <- as.integer(c(1.9, -1.9))", "x[1]=7; e[0]=; i[2]=1 -1"},
		{`m <- structure(1:6, dim = 2:3, dimnames = list(c("a)", "b"), NULL))`, "m[2 3]=1 3 5 2 4 6"},
		// JAGS 4.3.1 reads m[1,2] as 3 from this file.
		{"m <- structure(.Data = c(1, 2, 3, 4, 5, 6), .Dim = c(2, 3))", "m[2 3]=1 3 5 2 4 6"},
		{"m <- matrix(1:6, 2)\nn <- matrix(1:6, ncol = 3, byrow = TRUE)", "m[2 3]=1 3 5 2 4 6; n[2 3]=1 2 3 4 5 6"},
		{"a <- array(0, c(1, 2))\nr <- rep(1:2, each = 2, times = 2)", "a[1 2]=0 0; r[8]=1 1 2 2 1 1 2 2"},
		{`f <- structure(c(2L, NA, 1L), levels = c("low", "high", "none"), class = "factor")`, "f[3]=2 NaN 1{low|high|none}"},
		{`s <- c(NA, "b", "a", "B")`, "s[4]=NaN 3 2 1{B|a|b}"},
		{`structure(list(4, 1:2), .Names = c("N", "y"))`, "N=4; y[2]=1 2"},
		{`d <- structure(list(x = 1:2, g = c("u", "v")), class = c("data.table", "data.frame"),
			row.names = c(NA, -2L), .internal.selfref = <pointer: 0x55d0c8a3b6e0>)`, "x[2]=1 2; g[2]=1 2{u|v}"},
		{"d <- list(N = 2, frame = data.frame(x = 1:2), rows = list(1, 2:3))", "N=2; x[2]=1 2; rows[0]=!"},
	})
	checkFaults(t, []readCase{
		{"N <- 5 - 2", `f:1:8: expected name <- value`},
		{"N <- 1,5", `f:1:8: expected name <- value`},
		{"list(p = 0,5)", "f:1:12: this value has no name"},
		{"list(p = 1/3)", `f:1:11: expected "," or ")" in p, found "/"`},
		{"list(y = c(1, 2\n 3))", `f:2:2: expected "," or ")" in y, found "3"`},
		{"list(y = c(1, , 3))", `f:1:15: expected a number in y, found ","`},
		{"list(y = c(1, 2x))", `f:1:15: expected a number in y, found "2x"`},
		{"list(y = c(1, 2)", `f:1:5: this "(" is never closed`},
		{"y <- rnorm(10)", "f:1:6: rnorm() cannot be used"},
		{"y <- 1\ny <- 2", "f:2:1: y is given twice"},
		{"y <- matrix(1:5, 2)", "f:1:6: y has 5 values, but its dimensions, 2 by 3, need 6"},
		{"y <- c(matrix(1:4, 2, byrow = TRUE))", "f:1:8: an array that is filled by row"},
		{`f <- structure(3L, levels = "a")`, "f:1:6: the factor f has the code 3, but 1 level"},
	})
}

func TestWinBUGS(t *testing.T) {
	checkReads(t, []readCase{
		{"Bob's data (2004)\nlist(N=2, # units\n\tx=c(1.0E-3,\u00a0−.5))", "N=2; x[2]=0.001 -0.5"},
		{"list(N = 1)\nlist(M = 2)", "N=1; M=2"},
		{"list(N = 2)\nt[,1]\tt[,2]  na[] # study\n1 2 2 # first\n\n1 NA 1\nEND", "N=2; t[2 2]=1 2 1 NaN; na[2]=2 1"},
		{"Trial data\nr[] n[]\n1 10\n2 20", "r[2]=1 2; n[2]=10 20"},
		{"a[] b[]\nc[]\n1 2\n3\n4 5\n6\nEND\nd[]\n7 8 END", "a[2]=1 4; b[2]=2 5; c[2]=3 6; d[2]=7 8"},
	})
	checkFaults(t, []readCase{
		{"list(J = 3,\n y = structure(.Data = c(1, 2, 3), .Dim = c(2, 2)))", "f:2:6: y has 3 values, but its dimensions, 2 by 2, need 4"},
		{"list(y = structure(.Data = 1:4, .dim = c(2, 2)))", "f:1:33: structure() has no argument .dim"},
		{"d <- list(y = structure(.Data = 1:4, .Dim = c(2, 2)))", "f:1:15: cannot tell whether y is filled by row"},
		{"list(y = structure(.Data = 1:4, dim = c(2, 2)))", "f:1:10: cannot tell whether y is filled by row"},
		{"a[] b[] c[]\n1 2 3\n4 5\n6 7 8 9\nEND", "f:3:1: this line has 2 values, but the header has 3 columns"},
		{"a[] b[]\n1 2 3\n4\nEND", "f:2:1: this line has 3 values"},
		{"a[] b[]\n1 2\n3\nEND", "f:3:1: this line has 1 value"},
		{"a[] b[]\n1 2\n3 x\nEND", `f:3:3: b holds "x"`},
		{"a[,0]\n1\nEND", "f:1:1: cannot read the heading"},
	})
}
