package syntax

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mixwell/mixwell/shared/source"
)

// grouped prints e with brackets round every operation.
func grouped(e Expr) string {
	switch e := e.(type) {
	case *Unary:
		return "(" + e.Op + grouped(e.X) + ")"
	case *Binary:
		return "(" + grouped(e.X) + e.Op + grouped(e.Y) + ")"
	case *Range:
		return "(" + grouped(e.From) + ":" + grouped(e.To) + ")"
	}
	return e.String()
}

func show(list []Stmt) string {
	var parts []string
	for _, s := range list {
		switch s := s.(type) {
		case *For:
			parts = append(parts, fmt.Sprintf("for %s %s {%s}", s.Counter, s.Over, show(s.Body)))
		case *Assign:
			parts = append(parts, strings.TrimSpace(fmt.Sprintf("%s %s <- %s", s.Link, s.Left, s.Right)))
		case *Target:
			parts = append(parts, fmt.Sprint("+= ", s.Term))
		case *Sample:
			text := fmt.Sprintf("%s ~ %s", s.Left, s.Dist)
			for _, b := range s.Bounds {
				text += fmt.Sprintf(" %c(%v,%v)", b.Kind, b.Lower, b.Upper)
			}
			parts = append(parts, strings.ReplaceAll(text, "<nil>", ""))
		}
	}
	return strings.Join(parts, "; ")
}

func TestPrecedence(t *testing.T) {
	for _, tc := range []struct{ text, want, tight string }{
		{"-2^2", "(-(2^2))", ""},
		{"2^3**2", "(2^(3^2))", ""},
		{"2^-1*4", "((2^(-1))*4)", ""},
		{"a-b-c/d/e", "((a-b)-((c/d)/e))", ""},
		{"a*B%*%c+-d%%+2", "((a*(B%*%c))+((-d)%%2))", ""},
		{"a||b&&!c+1>2", "(a||(b&&(!((c+1)>2))))", ""},
		{"a < -1", "(a<(-1))", ""},
		{".5+1.+1.0E-3", "((0.5+1)+0.001)", ""},
		{"-1:n^2", "((-1):(n^2))", ""},
		{"1:(k-1)", "(1:(k - 1))", ""},
		{"1:3>2", "((1:3)>2)", ""},
		{"1:3+4:6", "((1:3)+(4:6))", ""},
		{"2:k-1", "(2:(k-1))", "((2:k)-1)"},
		{"i+1:2*n", "((i+1):(2*n))", "(i+((1:2)*n))"},
	} {
		e, err := ParseExpr("e", tc.text)
		if err != nil {
			t.Errorf("%s: %v", tc.text, err)
			continue
		}
		tight := ""
		if r, ok := e.(*Range); ok && r.Tight != nil {
			tight = grouped(r.Tight)
		}
		if grouped(e) != tc.want || tight != tc.tight {
			t.Errorf("%s is %s or %q, want %s or %q", tc.text, grouped(e), tight, tc.want, tc.tight)
		}
	}
}

var statements = []struct{ text, want string }{
	{"x<-1;; y=x z~dflat w~dflat()", "x <- 1; y <- x; z ~ dflat(); w ~ dflat()"},
	{"logit(p[i, ]) <- a.b_1[] \n + c[g[i], , 1:2]", "logit p[i,] <- a.b_1[] + c[g[i],,1:2]"},
	{"x ~ d(0)T(0,) y ~ d(0)\n I(,1)\n C(a, b)", "x ~ d(0) T(0,); y ~ d(0) I(,1) C(a,b)"},
	{"x ~ d(0); T(0,) y ~ d(0) %_% I(,)", "x ~ d(0) T(0,); y ~ d(0) I(,)"},
	{"x ~ d(0)\n T[i] <- 1\n y ~ d(0);\n C ~ d(I)", "x ~ d(0); T[i] <- 1; y ~ d(0); C ~ d(I)"},
	{"target += -x^2 target <- 1", "+= -x^2; target <- 1"},
	{"model <- data var ~ d(in) for[1] <- if real <- 1 else <- 2", "model <- data; var ~ d(in); for[1] <- if; real <- 1; else <- 2"},
	{"for (i in 1:N) for (in in v) x[i] <- 1 y <- 2", "for i 1:N {for in v {x[i] <- 1}}; y <- 2"},
	{"for (i in 1:N) {}; { x <- 1e6 }", "for i 1:N {}; x <- 1000000"},
	{"x <- 1 # café } \r y <- /* a\n } */ 2\r\n", "x <- 1; y <- 2"},
	{"μ\u00a0∼ d(−1, 1.0E−3 ∗ 2)", "μ ~ d(-1, 0.001 * 2)"},
}

func TestStatements(t *testing.T) {
	for _, tc := range statements {
		f, err := Parse("m", "model {"+tc.text+"}")
		if err != nil {
			t.Errorf("%q: %v", tc.text, err)
		} else if got := show(f.Model); got != tc.want {
			t.Errorf("%q is\n%s, want\n%s", tc.text, got, tc.want)
		}
	}
}

func TestBlocks(t *testing.T) {
	for text, want := range map[string]string{
		"var a, b[N, 2];\ndata { N <- 2 }\nmodel { a <- 1 }": "[a b[N,2]] N <- 2 | a <- 1",
		"var data, model model { a <- 1 };":                  "[data model]  | a <- 1",
		"model;\n{ a <- 1 }":                                 "[]  | a <- 1",
		"MODEL pumps { a <- 1 }":                             "[]  | a <- 1",
		"pumps <- function() { a <- 1 }":                     "[]  | a <- 1",
	} {
		f, err := Parse("m", text)
		if err != nil {
			t.Errorf("%q: %v", text, err)
		} else if got := fmt.Sprint(f.Vars, " ", show(f.Data), " | ", show(f.Model)); got != want {
			t.Errorf("%q is %s, want %s", text, got, want)
		}
	}
}

func TestOldHeader(t *testing.T) {
	f, err := Parse("m", `model old; const N = 2, e = 1e-3; var y[N]; data y, x in "a.dat", t in "b#.dat"; inits in "c.in"; { a <- 1 }`)
	if err != nil {
		t.Fatal(err)
	}
	const want = "[y[N]] [a.dat b#.dat] N <- 2; e <- 0.001 | a <- 1"
	if got := fmt.Sprintf("%v %v %s | %s", f.Vars, f.DataFiles, show(f.Data), show(f.Model)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWalkAndPositions(t *testing.T) {
	e, err := ParseExpr("e", "é[, 1:k-1] +\r\n\tf(-(x), skip(y))")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	Walk(e, func(e Expr) bool {
		got = append(got, e.Position().String())
		return e.String() != "skip(y)"
	})
	want := strings.Fields("e:1:12 e:1:1 e:1:6 e:1:5 e:1:8 e:1:7 e:1:9 e:2:2 e:2:4 e:2:5 e:2:6 e:2:10")
	if !slices.Equal(got, want) {
		t.Errorf("visited %v, want %v", got, want)
	}
}

func faults(t *testing.T, text string) source.Errors {
	t.Helper()
	_, err := Parse("m", text)
	var list source.Errors
	if !errors.As(err, &list) {
		t.Fatalf("%.100q gave %v, want errors", text, err)
	}
	return list
}

func TestSlipsGiveOneErrorEach(t *testing.T) {
	for _, tc := range []struct{ text, pos, says string }{
		{"model { y ~ d(m 1) }", "1:17", "a comma or an operator is missing"},
		{"model { y ~ d(m, 1\n z <- 2 }", "1:14", `this "(" is never closed`},
		{"model { y[i <- 1 }", "1:10", `this "[" is never closed`},
		{"model { y <- f(x[1) }", "1:19", `the "[" at 1:17 is still open`},
		{"model { y <- f(x)) }", "1:18", "closes nothing"},
		{"model { y <- a +\n z <- 2 }", "1:16", `expected a value after "+"`},
		{"model { y <- 2x }", "1:14", "a product needs its *"},
		{"model { y <- 0,5 }", "1:15", "decimals take a point"},
		{"model { y <- 1e999 }", "1:14", "too large"},
		{"model { y <- f(a<-1) }", "1:17", "a < -1"},
		{"model { y < - 1 }", "1:11", "without a space"},
		{"model { y ~ d(mean = 0) }", "1:20", "have no names"},
		{"model { y ~ d(0) + 1 }", "1:18", "use <- for arithmetic"},
		{"model { y ~ d(0) T(0) }", "1:18", "keep the comma"},
		{"model { y ~ d(0) T[0, ]; }", "1:18", "round brackets"},
		{"model { log(y) ~ d(0) }", "1:9", "left of ~"},
		{"model { y <- 0 < x < 1 }", "1:20", "cannot be chained"},
		{"model { y <- 1:2:3 }", "1:17", "two ends"},
		{"model { y <- x[1][2] }", "1:18", "x[i, j]"},
		{"model { y <- “a” }", "1:14", "no quoted text"},
		{"model { y \xff\xfe d(0) }", "1:11", "not UTF-8"},
		{"model { if (a > 0) { y <- 1 } }", "1:9", "ifelse"},
		{"model { y <- if (a > 0) 1 else 2 }", "1:14", "ifelse"},
		{`model { y <- "a" }`, "1:14", "no quoted text"},
		{"model { real<lower=0> s; }", "1:9", "Stan"},
		{"model { // note\n y <- 1 }", "1:9", "use #"},
		{"model { y <- 1 } /* note", "1:18", "never closed"},
		{"model { D(c[1], t) <- 1 }", "1:9", "differential equations"},
		{"model { for (i = 1; i < 3; i++) { y <- 1 } }", "1:14", "for (i in 1:N)"},
		{"model { for (i in 1:N { y <- 1 } }", "1:13", "never closed"},
		{"model { for (i in 1:N) { y <- 1 }", "1:1", "never closed"},
		{"model { y <- 1 }\n z <- 2 }", "2:2", "after the end of the model"},
		{"model { y <- 1 }\nData\nlist(N = 2)\nlist(y = 1)", "2:1", "--data"},
		{"model { y <- 1 }\nr[] n[]\n1 2\nEND", "2:1", "--data"},
		{"model {}\nmodel {}", "2:1", "second model"},
		{"var a b; model {}", "1:7", "commas"},
		{"y ~ d(0)", "1:1", "inside model { ... }"},
		{"# empty", "1:1", "no model"},
	} {
		list := faults(t, tc.text)
		if len(list) != 1 || list[0].Pos.String() != "m:"+tc.pos || !strings.Contains(list[0].Message+list[0].Hint, tc.says) {
			t.Errorf("%q gave\n%v\nwant one error at %s that says %q", tc.text, list, tc.pos, tc.says)
		}
	}
}

func TestEveryErrorAtOnce(t *testing.T) {
	lines := []string{"model {", "a ~ d(0 1)", "for (i in 1:N {", "b[i <- 2", "ok <- 1", "}", "c <- 3 +* 4", "}"}
	var got []int
	for _, e := range faults(t, strings.Join(lines, "\r")) {
		if got = append(got, e.Pos.Line); e.Excerpt != lines[e.Pos.Line-1] {
			t.Errorf("line %d is quoted as %q", e.Pos.Line, e.Excerpt)
		}
	}
	if want := []int{2, 3, 4, 7}; !slices.Equal(got, want) {
		t.Errorf("errors on lines %v, want %v", got, want)
	}
	if n := len(faults(t, "model {"+strings.Repeat("x <- )\n", 1000))); n != MaxErrors+1 {
		t.Errorf("%d errors, want %d and a note", n, MaxErrors)
	}
}

func TestLimits(t *testing.T) {
	const many = 20_000
	for _, text := range []string{
		"x <- " + strings.Repeat("(", many),
		"x <- " + strings.Repeat("-", many) + "1",
		"x <- " + strings.Repeat("!", many) + "1",
		"x <- " + strings.Repeat("2^", many) + "1",
		"x <- " + strings.Repeat("1+", many) + "1",
		"x <- " + strings.Repeat("1&&", many) + "1",
		strings.Repeat("for (i in v)", many),
		strings.Repeat("{", many),
		strings.Repeat(" ", MaxFileSize),
	} {
		if list := faults(t, "model {"+text+"}"); len(list) != 1 || !strings.Contains(list[0].Message, "limit") {
			t.Errorf("%.30q gave %v", text, list)
		}
	}
	sum := "x <- " + strings.Repeat("1+", MaxOperators) + "1\n"
	if _, err := Parse("m", "model {"+sum+sum+"}"); err != nil {
		t.Errorf("statements at the limit: %v", err)
	}
}

func FuzzParse(f *testing.F) {
	for _, tc := range statements {
		f.Add("var a[2]; data { n <- 1 } model {" + tc.text + "}")
	}
	f.Add(`model m; const N = 2; var y[N]; data y in "y.dat"; { y ~ d() }`)
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse("m", text)
		if err == nil {
			show(file.Model)
			return
		}
		var list source.Errors
		if !errors.As(err, &list) || len(list) > MaxErrors+1 || !strings.HasPrefix(err.Error(), "m:") {
			t.Fatalf("the error is %#v", err)
		}
	})
}

// FuzzParseExpr checks that printing an expression keeps its meaning.
func FuzzParseExpr(f *testing.F) {
	f.Add("-a[i, , 2:k-1]^-2 %*% f(.5, (1e30)) < -1 || !b && c")
	f.Fuzz(func(t *testing.T, text string) {
		e, err := ParseExpr("e", text)
		if err != nil {
			return
		}
		again, err := ParseExpr("e", e.String())
		if err != nil || grouped(again) != grouped(e) {
			t.Fatalf("%q prints as %q, which gives %v, %v", text, e, again, err)
		}
	})
}
