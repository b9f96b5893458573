package data

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/mixwell/mixwell/shared/source"
)

// show prints a set as `N=2 y[2]=1 NaN`, with levels in braces and ! for an array of no use.
func show(set Set) string {
	var parts []string
	for _, a := range set {
		part := a.Name
		if len(a.Dims) > 0 {
			part += fmt.Sprint(a.Dims)
		}
		part += "=" + strings.Trim(fmt.Sprint(a.Values), "[]")
		if a.Levels != nil {
			part += "{" + strings.Join(a.Levels, "|") + "}"
		} else if a.NotNumeric != nil {
			part += "!"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; ")
}

type readCase struct{ text, want string }

func checkReads(t *testing.T, cases []readCase) {
	t.Helper()
	for _, tc := range cases {
		set, err := Read("f", []byte(tc.text))
		if got := show(set); err != nil || got != tc.want {
			t.Errorf("Read(%q)\n got %s, %v\nwant %s", tc.text, got, err, tc.want)
		}
	}
}

// checkFaults wants each file, or else the first of its arrays that is of no use, to give an error that starts as wanted.
func checkFaults(t *testing.T, cases []readCase) {
	t.Helper()
	for _, tc := range cases {
		set, err := Read("f", []byte(tc.text))
		if err != nil && !errors.As(err, new(source.Errors)) {
			t.Errorf("Read(%.200q) gave a %T", tc.text, err)
		}
		for _, a := range set {
			if err == nil && a.NotNumeric != nil && a.Levels == nil {
				err = a.NotNumeric
			}
		}
		if err == nil || !strings.HasPrefix(err.Error(), tc.want) {
			t.Errorf("Read(%.200q)\n got %.200s, %v\nwant %s", tc.text, show(set), err, tc.want)
		}
	}
}

// Element [i,j,k] of the array in these files is the number ijk.
var sameData = []string{
	`{"n": [2, null], "a": [[[111, 112], [121, 122], [131, 132]], [[211, 212], [221, 222], [231, 232]]]}`,
	"n <-\nc(2L, NA)\na <-\nstructure(c(111, 211, 121, 221, 131, 231, 112, 212, 122, 222, 132, 232\n), dim = c(2L, 3L, 2L))\n",
	"list(n = c(2, NA),\n a = structure(c(111, 211, 121, 221, 131, 231, 112, 212, 122, 222, 132, 232), .Dim = c(2, 3, 2)))",
	"list(n = c(2, NA),\n a = structure(.Data = c(111, 112, 121, 122, 131, 132, 211, 212, 221, 222, 231, 232), .Dim = c(2, 3, 2)))",
	"n[] a[,1,1] a[,1,2] a[,2,1] a[,2,2] a[,3,1] a[,3,2]\n2 111 112 121 122 131 132\nNA 211 212 221 222 231 232\nEND\n",
	"n;a[,1,1];a[,2,1];a[,3,1];a[,1,2];a[,2,2];a[,3,2]\n2;111;121;131;112;122;132\n;211;221;231;212;222;232\n",
}

func TestFormatsAgreeHoweverSaved(t *testing.T) {
	const want = "n[2]=2 NaN; a[2 3 2]=111 112 121 122 131 132 211 212 221 222 231 232"
	for _, text := range sameData {
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		checkReads(t, []readCase{
			{text, want}, {utf16, want}, {"\ufeff" + text, want}, {"\n\n" + text + "\n\n", want},
			{strings.ReplaceAll(text, "\n", "\r\n"), want}, {strings.ReplaceAll(text, "\n", "\r"), want},
		})
	}
}

func TestTextIsAlwaysValid(t *testing.T) {
	for _, raw := range []string{"caf\xe9", "\ufeffcaf\xe9"} {
		if got, err := Text("f", []byte(raw)); got != "caf\uFFFD" || err != nil {
			t.Errorf("Text(%q) = %q, %v", raw, got, err)
		}
	}
}

func TestJSON(t *testing.T) {
	checkReads(t, []readCase{
		{`{}`, ""},
		{`[{"N": 1}]`, "N=1"},
		{`{"a": [true, false, -1.5e-3,], "e": [], "f": [[], []]}`, "a[3]=1 0 -0.0015; e[0]=; f[2 0]="},
		{`{"a": ["NA", "Inf", "-Inf", "NaN", 1], "b": [NaN, Infinity, -Infinity]}`, "a[5]=NaN +Inf -Inf NaN 1; b[3]=NaN +Inf -Inf"},
		{`{"g": ["b", "\u0041", null, "b"], "n": "4", "x": 1}`, "g[4]=2 1 NaN 2{A|b}; n=4; x=1"},
	})
	checkFaults(t, []readCase{
		{"{\"y\": [[1, 2],\n [3]]}", "f:2:2: y[2,] has 1 value, but the rows before it have 2"},
		{`{"y": [[], [3]]}`, "f:1:12: y[2,] has 1 value"},
		{`{"y": [[[]], [3]]}`, "f:1:15: y[2,1,] is a single value"},
		{`{"y": [[1], 2]}`, "f:1:13: y[2,] is a single value"},
		{`{"y": [1, [2]]}`, "f:1:11: y[2] is an array"},
		{`{"é": 1, "é": 1}`, `f:1:10: "é" is given twice, here and at f:1:2`},
		{`{"y": [1, "x", 3]}`, `f:1:11: y holds "x"`},
		{`{"y": [1.234, "1,5"]}`, "f:1:15: y mixes decimal points and commas"},
		{`{"y": [1 2]}`, `f:1:10: expected "," or "]", found "2"`},
		{`{"y": 1e999}`, `f:1:7: expected a number in y`},
		{`{"y": {"a": 1}}`, "f:1:7: y holds an object"},
		{`{"y": [1,`, "f:1:10: expected a number in y, found the end"},
		{`{"y": 1} {"y": 2}`, "f:1:10: expected the end of the file"},
		{`[{"y": 1}, {"y": 2}]`, "f:1:1: the file holds 2 sets"},
		{"// note\n{}", `f:1:1: expected "{", found "//"`},
	})
}

func TestOtherFilesAreNamed(t *testing.T) {
	checkFaults(t, []readCase{
		{" \n# nothing\n", "f: the file holds no data"},
		{"\x1f\x8b\x08", "f: the file is compressed"},
		{"\xd0\xcf\x11\xe0", "f: the file is an old Excel workbook"},
		{"PK\x03\x04 and no more", "f: cannot be read as an xlsx workbook"},
		{"x\x00,\x00y\x00", "f: the file is not text"},
		{"model {\n x ~ dnorm(0, 1) }", "f:1:1: this is a model"},
		{"```json\n{}\n```", "f:1:1: the data are inside a Markdown code block"},
	})
}

func TestLimits(t *testing.T) {
	const values = "the file holds more than 50 million values"
	checkFaults(t, []readCase{
		{"x <- 1:1e12", "f:1:6: " + values},
		{"x <- 1:Inf", "f:1:6: " + values},
		{"x <- rep(1:1000, 1e6)", "f:1:6: " + values},
		{"x <- array(0, c(1e6, 1e6, 1e6, 1e6))", "f:1:6: " + values},
		{"x <- numeric(1e300)", "f:1:6: " + values},
		{"x[,4000000000,4000000000]\n1\nEND", "f:1:1: " + values},
		{"x <- " + strings.Repeat("c(", 1000), "f:1:71: brackets or dimensions go more than 32 deep"},
		{`{"x":` + strings.Repeat("[", 1000), "f:1:38: brackets or dimensions go more than 32 deep"},
		{"a" + strings.Repeat(",a", MaxArrays), "f:1:1: the file holds more than 100000 variables"},
	})
}

func TestInits(t *testing.T) {
	for _, tc := range []readCase{
		{`{"a": 1, ".RNG.name": "base::Super-Duper", ".RNG.seed": 3}`, "a=1"},
		{`[{"a": 1}, {}, {"a": 2}]`, "a=1 /  / a=2"},
		{"\".RNG.name\" <- \"base::Super-Duper\"\na <- 1\nb <- 2", "a=1; b=2"},
		{"Chain 1\nlist(a = 1)\nChain 2:\nlist(a = 2)\nb[]\n5\n6\nEND", "a=1 / a=2; b[2]=5 6"},
		{"list(list(a = 1), list(a = 2))", "a=1 / a=2"},
		{"inits <- list(one = list(a = 1, .RNG.seed = 1), two = list(a = 2))", "a=1 / a=2"},
	} {
		sets, err := ReadInits("f", []byte(tc.text))
		var got []string
		for _, set := range sets {
			got = append(got, show(set))
		}
		if err != nil || strings.Join(got, " / ") != tc.want {
			t.Errorf("ReadInits(%q) = %q, %v, want %s", tc.text, got, err, tc.want)
		}
	}
	if _, err := ReadInits("f", []byte("list(a = 1, a = 2)")); err == nil {
		t.Error("a name given twice in one set was accepted")
	}
}

func TestMerge(t *testing.T) {
	for _, tc := range []struct{ a, b, want string }{
		{"N <- 2; y <- c(1, NA)", `{"N": [2], "y": [1, null], "z": 3}`, "N=2; y[2]=1 NaN; z=3"},
		{"N <- 2", "\nN <- 3", "b:2:1: N is given twice with different values, here and at a:1:1"},
		{"y <- 1:2", `{"y": [[1, 2]]}`, "b:1:2: y is given twice"},
		{"y[,1]\n1\n2\nEND", "y[,3]\n5\n6\nEND", "y[2 3]=1 NaN 5 2 NaN 6"},
		{"y[,1,2]\n12\nEND", "y[,2,1] y[,1,2]\n21 12\nEND", "y[1 2 2]=NaN 12 21 NaN"},
		{"y[,1]\nNA\nEND", "y[,1]\n5\nEND", "b:1:1: y[,1] is given twice"},
		{"y[,1]\n1\n2\nEND", "y[,2]\n5\nEND", "b:1:1: y has 1 row and 2 dimensions here, but 2 and 2 at a:1:1"},
	} {
		a, errA := Read("a", []byte(tc.a))
		b, errB := Read("b", []byte(tc.b))
		if err := errors.Join(errA, errB); err != nil {
			t.Fatal(err)
		}
		before := show(a) + show(b)
		set, err := Merge(a, b)
		if err == nil && show(set) != tc.want || err != nil && !strings.HasPrefix(err.Error(), tc.want) {
			t.Errorf("Merge(%q, %q) = %s, %v, want %s", tc.a, tc.b, show(set), err, tc.want)
		}
		if show(a)+show(b) != before {
			t.Errorf("Merge(%q, %q) changed its arguments", tc.a, tc.b)
		}
	}
}

func TestParseScalar(t *testing.T) {
	for arg, want := range map[string]string{
		"N=90": "N=90", " prior.sd = 1e-3 ": "prior.sd=0.001", "on=TRUE": "on=1", "y=NA": "y=NaN", "d=−2": "d=-2",
		"N": "", "N=": "", "=1": "", "N=1,500": "", "N=0x10": "", "y[1]=2": "",
	} {
		got := ""
		if a, err := ParseScalar(arg); err == nil {
			got = show(Set{a})
		}
		if got != want {
			t.Errorf("ParseScalar(%q) gave %q, want %q", arg, got, want)
		}
	}
}

func randomNumbers(n int) []string {
	rng := rand.New(rand.NewPCG(1, 2))
	numbers := make([]string, n)
	for i := range numbers {
		numbers[i] = strconv.FormatFloat(rng.NormFloat64(), 'g', -1, 64)
	}
	return numbers
}

func TestJSONDoesNotAllocateForEachNumber(t *testing.T) {
	raw := []byte(`{"x": [` + strings.Repeat(`[1.5, null, "NA", true],`, 10_000) + `[1, 2, 3, 4]]}`)
	allocations := testing.AllocsPerRun(1, func() {
		if _, err := Read("f", raw); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 200 {
		t.Errorf("%v allocations for 40,000 values", allocations)
	}
}

func BenchmarkRead(b *testing.B) {
	for _, n := range []int{200_000, 2_000_000} {
		numbers := randomNumbers(n)
		b.Run(fmt.Sprint("ParseFloat/", n), func(b *testing.B) {
			for b.Loop() {
				for _, text := range numbers {
					if _, err := strconv.ParseFloat(text, 64); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
		var csv strings.Builder
		for i := 0; i < n; i += 5 {
			csv.WriteString(strings.Join(numbers[i:i+5], ",") + "\n")
		}
		for _, format := range []struct{ name, text string }{
			{"JSON", `{"x": [` + strings.Join(numbers, ",") + "]}"},
			{"R", "x <- c(" + strings.Join(numbers, ", ") + ")"},
			{"CSV", "a,b,c,d,e\n" + csv.String()},
		} {
			raw := []byte(format.text)
			b.Run(fmt.Sprint(format.name, "/", n), func(b *testing.B) {
				b.SetBytes(int64(len(raw)))
				b.ReportAllocs()
				for b.Loop() {
					if _, err := Read("f", raw); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
