package imported

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
)

// read describes what is read from files of these contents, or the fault.
func read(t *testing.T, contents ...string) string {
	t.Helper()
	t.Chdir(t.TempDir())
	var paths []string
	for i, content := range contents {
		paths = append(paths, "f"+strconv.Itoa(i+1))
		if err := os.WriteFile(paths[i], []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	r, warnings, err := Read(paths)
	if err != nil {
		return err.Error()
	}
	text := fmt.Sprintf("from %d by %d, burn-in %d:", r.Iteration(0), r.Thin, r.Burnin)
	for i, c := range r.Columns {
		x, _ := r.Draws.Read([]int{i}, 0, r.Total, 1)
		text += fmt.Sprint(" ", c.GetName(), x[0])
	}
	for _, report := range r.Reports {
		text += fmt.Sprint(" diverged ", report.GetDivergences()[:r.Chains])
	}
	return text + strings.Join(warnings, "")
}

const (
	index = "b[1,2] 1 2\ns 3 4\n"
	coda1 = "11 0.5\n13 1.5\n11 3\n13 4\n"
	coda2 = "11 -2\n13 1e-3\n11 5\n13 6\n"
	stan  = "# stan_version_major = 2\n# method = sample (Default)\n#   num_warmup = 2\n#   save_warmup = true\n#   thin = 2\n" +
		"lp__,divergent__,energy__,b.1.2\n"
)

func TestEveryFormatGivesTheSameDraws(t *testing.T) {
	const draws = " b[1,2][[0.5 1.5] [-2 0.001]] s[[3 4] [5 6]]"
	const plain = "from 1 by 1, burn-in 0:" + draws
	for name, tc := range map[string]struct {
		want  string
		files []string
	}{
		"JAGS":                   {"from 11 by 2, burn-in 0:" + draws, []string{coda1, coda2, index}},
		"WinBUGS":                {"from 11 by 2, burn-in 0:" + draws, []string{"\ufeffb[1,2]\t1\t2\r\ns\t3\t4\r\n\r\n", strings.ReplaceAll(coda1, " ", "\t"), coda2}},
		"R":                      {plain, []string{`"","b[1,2]","s",".chain",".iteration",".draw"` + "\n\"1\",0.5,3,1,1,1\n\"2\",1.5,4,1,2,2\n\"3\",-2,5,2,1,3\n\"4\",1e-03,6,2,2,4\n"}},
		"pandas":                 {plain, []string{",chain,draw,\"b[1,2]\",s\n0,0,0,0.5,3.0\n1,0,1,1.5,4.0\n2,1,0,-2.0,5.0\n3,1,1,0.001,6.0\n"}},
		"a spreadsheet, sorted":  {plain, []string{"My draws;;;\r\n\r\nChain;Iteration;b[1,2];s\r\nB;2;1,00E-03;6\r\nB;1;-2;5\r\nA;2;1,5;4\r\nA;1;0,5;3\r\n;;;\r\n"}},
		"a file for each chain":  {plain, []string{"\"b[1,2]\",s\n0.5,3\n1.5,4\n", "s,\"b[1,2]\"\n5,-2\n6,0.001\n"}},
		"burn-in flagged":        {"from 1 by 1, burn-in 1: x[[7 8]]", []string{".chain,.iteration,.burnin,x\n1,1,1,7\n1,2,0,8\n"}},
		"a variable called draw": {"from 1 by 1, burn-in 0: draw[[0.5 0.25]]", []string{"draw\n0.5\n0.25\n"}},
		"no last line break":     {"from 1 by 1, burn-in 0: x[[1 2]]f1 does not end in a line break: check that its last number is not cut off", []string{"x\n1\n2"}},
		"a column of notes":      {"from 1 by 1, burn-in 0: x[[7 8]]the column \"note\" of f1 holds text, and is left out", []string{"iter,x,note\n1,7,ok\n2,8,ok\n"}},
		"CmdStan": {"from 1 by 2, burn-in 1: lp__[[-9 -1 -2]] b[1,2][[7 NaN +Inf]] diverged [1]",
			[]string{stan + "-9,1,0,7\n# Adaptation terminated\n# 0.1, 0.2\n-1,1,0,nan\n-2,0,0,inf\n#\n#  Elapsed Time: 1 seconds\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			if got := read(t, tc.files...); got != tc.want {
				t.Errorf("got  %s\nwant %s", got, tc.want)
			}
		})
	}
}

func TestFaultsAreNamed(t *testing.T) {
	const moving = "x\n1\n2\n3\n4\n5\n6\n7\n9\n"
	for want, files := range map[string][]string{
		"unequal length: chain 2 of f1 has 1 draws, but chain 1 of f1 has 2": {".chain,x\n1,1\n1,2\n2,3\n"},
		"f1:3:1: the last line is cut off":                                   {"x,y,z\n1,2,3\n4,5"},
		"f1:4:1: the last line is cut off":                                   {"x,y\n1,2\n3,4\n5,"},
		"f1:5:1: the last line is cut off":                                   {"x,y\n1,2\n3,4\n5,6\n7,1e"},
		"f1:8:1: the last line is cut off":                                   {stan + "1,0,0,7\n1,0,0,7.12"},
		"f2:4:1: the last line is cut off":                                   {index, coda1[:len(coda1)-3]},
		"f2: the chain has 3 lines, but f1 lists 4":                          {index, coda1[:len(coda1)-5]},
		"f2:3:1: this is iteration 15, where f1 leads to expect 11":          {index, "11 1\n13 2\n15 3\n11 4\n"},
		`f1:2:1: "s" has 3 draws, but "b" has 2`:                             {"b 1 2\ns 3 5\n", coda1},
		`f1:8:1: lp__ holds "#REF!"`:                                         {stan + "1,0,0,7\n#REF!,0,0,7\n1,0,0,7\n"},
		"there is no index":                                                  {coda1},
		"there are no chains":                                                {index},
		"no further than warm-up":                                            {stan + "1,0,0,7\n"},
		"not a Markov chain":                                                 {"# stan_version_major = 2\n# method = variational\nlp__,x\n1,2\n"},
		"f1:4:1: iter 1 comes twice":                                         {"iter,x\n1,5\n2,6\n1,7\n"},
		"f1:3:1: this row has no .chain":                                     {".chain,x\n1,5\nNA,6\n"},
		"a column of numbers for each variable":                              {"Iteration,Parameter,value\n1,a,5\n1,b,6\n"},
		`f2 has "y", but f1 does not`:                                        {"x\n1\n", "y\n1\n"},
		`f1 has "y", but f2 does not`:                                        {"x,y\n1,2\n", "x\n1\n"},
		`two variables are called "x"`:                                       {"x,x\n1,2\n"},
		"f1 and f2 have the same draws":                                      {moving, moving},
		"has no variables":                                                   {".chain,.draw\n1,1\n"},
		"holds no data":                                                      {""},
		"is not text":                                                        {"PAR1\x00"},
	} {
		t.Run(want, func(t *testing.T) {
			if got := read(t, files...); !strings.Contains(got, want) {
				t.Error(got)
			}
		})
	}
}
