package examples_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/stat"
)

var command string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "mixwell-examples")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	command = filepath.Join(dir, "mixwell")
	if out, err := exec.Command("go", "build", "-o", command, "../cmd/mixwell").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("build the command: %v\n%s", err, out))
	}
	m.Run()
}

// The go command caches a result until a file that the test has looked at changes,
// and it cannot see into the build above.
var lookAtSources = sync.OnceFunc(func() {
	for _, dir := range []string{"../cmd", "../coordinator", "../proto", "../shared", "../worker"} {
		_ = filepath.Walk(dir, func(string, os.FileInfo, error) error { return nil })
	}
})

// mixwell runs the command, which must exit with one of the statuses.
func mixwell(t *testing.T, statuses []int, args ...string) []byte {
	t.Helper()
	lookAtSources()
	var stderr bytes.Buffer
	cmd := exec.Command(command, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if !slices.Contains(statuses, cmd.ProcessState.ExitCode()) {
		t.Fatalf("mixwell %s: exit status %d (%v)\n%s%s", strings.Join(args, " "), cmd.ProcessState.ExitCode(), err, stderr.Bytes(), out)
	}
	return out
}

var converged, finished = []int{0}, []int{0, 3}

type variable struct {
	Name       string
	Mean, SD   float64
	MCSE       float64 `json:"mcse_mean"`
	ESS        float64 `json:"ess_bulk"`
	Acceptance float64
	BGR        struct{ First, Last, Ratio []float64 }
}

type result struct {
	Folder    string
	Draws     int
	Variables []variable
}

func parse(t *testing.T, out []byte) (r result) {
	t.Helper()
	if err := json.Unmarshal(out, &r); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r result) variable(t *testing.T, name string) variable {
	t.Helper()
	k := slices.IndexFunc(r.Variables, func(v variable) bool { return v.Name == name })
	if k < 0 {
		t.Fatalf("the answer has no %s", name)
	}
	return r.Variables[k]
}

func run(t *testing.T, statuses []int, model string, flags ...string) result {
	t.Helper()
	args := []string{"run", model, "--data", filepath.Join(filepath.Dir(model), "data.json"), "--seed", "1", "--quiet", "--json", "--out", t.TempDir()}
	return parse(t, mixwell(t, statuses, append(args, flags...)...))
}

func diagnose(t *testing.T, r result) result {
	t.Helper()
	return parse(t, mixwell(t, converged, "diagnose", r.Folder, "--json"))
}

func TestAnswers(t *testing.T) {
	for model, want := range exactAnswers(t) {
		for _, sampler := range []string{"auto", "metropolis", "vector"} {
			if model == "regression/model.bug" && sampler == "metropolis" {
				continue // it crawls, as TestCentringRemovesTheCorrelation shows
			}
			t.Run(model+"/"+sampler, func(t *testing.T) {
				t.Parallel()
				r := run(t, converged, model, "--sampler", sampler)
				for name, mean := range want {
					if v := r.variable(t, name); !(math.Abs(v.Mean-mean) <= 4.5*v.MCSE && v.MCSE <= 0.05*v.SD) {
						t.Errorf("%s is %.6g with a Monte Carlo error of %.2g, want %.6g", name, v.Mean, v.MCSE, mean)
					}
				}
				if curve := diagnose(t, r).Variables[0].BGR; len(curve.Ratio) < 20 || curve.First[0] != 1 {
					t.Errorf("the Gelman-Rubin-Brooks curve has %d points, from the iterations %v", len(curve.Ratio), curve.First)
				}
			})
		}
	}
}

func TestReadmeGivesTheExactAnswers(t *testing.T) {
	readme, err := os.ReadFile("README.md")
	if err != nil {
		t.Fatal(err)
	}
	for model, want := range exactAnswers(t) {
		for name, mean := range want {
			if text := fmt.Sprintf("`%s` %.5g", name, mean); !bytes.Contains(readme, []byte(text)) {
				t.Errorf("%s: the README does not say %s", model, text)
			}
		}
	}
}

// The rates are those of the stationary chains, by integration. The steps are never
// tuned, so the chains begin around the posterior's centre.
func TestAcceptanceRatesOfTheClassicKernel(t *testing.T) {
	centres := map[string]string{"normal-integral": `{"x": 0}`, "switchboard": `{"lambda": 12.2}`, "heights": `{"mu": 4.2428, "sigma2": 0.00048}`}
	for _, c := range []struct {
		example, name, step string
		want                float64
	}{
		{"normal-integral", "x", "4", 0.390},
		{"switchboard", "lambda", "1", 0.528},
		{"switchboard", "lambda", "1.5", 0.384},
		{"heights", "mu", "0.01", 0.432},
		{"heights", "mu", "2.121398", 0.002},
		{"heights", "sigma2", "0.0002329155", 0.524},
	} {
		t.Run(c.name+"="+c.step, func(t *testing.T) {
			t.Parallel()
			inits := filepath.Join(t.TempDir(), "inits.json")
			if err := os.WriteFile(inits, []byte(centres[c.example]), 0o600); err != nil {
				t.Fatal(err)
			}
			r := run(t, finished, c.example+"/model.bug", "--sampler", "metropolis", "--step", c.name+"="+c.step, "--no-adapt",
				"--inits", inits, "--burnin", "2000", "--draws", "5000")
			if got := r.variable(t, c.name).Acceptance; got == 0 || math.Abs(got-c.want) > 0.01 {
				t.Errorf("the rate of acceptance is %.4f, want %.3f", got, c.want)
			}
		})
	}
}

func TestDegreesOfFreedomMixSlowly(t *testing.T) {
	t.Parallel()
	r := diagnose(t, run(t, converged, "student-t/model.bug", "--sampler", "metropolis"))
	mu, nu := r.variable(t, "mu"), r.variable(t, "nu")
	settles := func(v variable) (iteration float64) {
		for k, ratio := range v.BGR.Ratio {
			if ratio > 1.2 {
				iteration = v.BGR.Last[k]
			}
		}
		return iteration
	}
	if nu.ESS > mu.ESS/2 || settles(nu) <= settles(mu) {
		t.Errorf("nu has an ESS of %.0f and its curve settles at %g, against %.0f and %g for mu", nu.ESS, settles(nu), mu.ESS, settles(mu))
	}
}

func TestCentringRemovesTheCorrelation(t *testing.T) {
	t.Parallel()
	x := readData(t, "regression").X
	exact := -stat.Mean(x, nil) / math.Sqrt(stat.MomentAbout(2, x, 0, nil))
	if math.Abs(exact+0.989) > 0.0005 {
		t.Errorf("the design gives a correlation of %.4f, want -0.989", exact)
	}
	ess := map[string]float64{}
	for _, c := range []struct {
		model, intercept string
		want             float64
	}{{"regression/model.bug", "alpha", exact}, {"regression/centred.bug", "level", 0}} {
		r := run(t, converged, c.model, "--monitor", c.intercept+",beta")
		rows, err := csv.NewReader(bytes.NewReader(mixwell(t, converged, "export", r.Folder, "--format", "csv"))).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		var draws [2][]float64
		for _, row := range rows[1:] {
			for k, cell := range row[3:] {
				value, err := strconv.ParseFloat(cell, 64)
				if err != nil {
					t.Fatal(err)
				}
				draws[k] = append(draws[k], value)
			}
		}
		// Fisher's transform has a standard error of about 1 / sqrt(n).
		if got := stat.Correlation(draws[0], draws[1], nil); !(math.Abs(math.Atanh(got)-math.Atanh(c.want)) < 5/math.Sqrt(r.Variables[0].ESS)) {
			t.Errorf("%s: the correlation is %.4f, want %.4f", c.model, got, c.want)
		}
		ess[c.intercept] = run(t, finished, c.model, "--sampler", "metropolis", "--burnin", "2000", "--draws", "2000").variable(t, "beta").ESS
	}
	if ess["level"] < 20*ess["alpha"] {
		t.Errorf("one at a time, the slope has an ESS of %.0f uncentred and %.0f centred", ess["alpha"], ess["level"])
	}
}
