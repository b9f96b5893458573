// Simulate writes the data of the student-t and regression examples. Run it from
// the examples folder.
package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat/distuv"
)

func main() {
	errors := distuv.StudentsT{Mu: 0, Sigma: 1, Nu: 6, Src: rand.NewPCG(1, 1)}
	sample := make([]float64, 60)
	for i := range sample {
		sample[i] = 5 + errors.Rand()
	}
	write("student-t", len(sample), column("y", sample))

	// The correlation of intercept and slope is -mean(x) / sqrt(mean(x²)), which is -0.989 here.
	noise := distuv.Normal{Mu: 0, Sigma: 2, Src: rand.NewPCG(2, 2)}
	x, y := make([]float64, 30), make([]float64, 30)
	for i := range x {
		x[i] = float64(43 + i)
		y[i] = 10 + 0.5*x[i] + noise.Rand()
	}
	write("regression", len(x), column("x", x), column("y", y))
}

func column(name string, values []float64) string {
	var rows []string
	for row := range slices.Chunk(values, 10) {
		rows = append(rows, strings.ReplaceAll(strings.Trim(fmt.Sprintf("%.2f", row), "[]"), " ", ", "))
	}
	return fmt.Sprintf("  %q: [\n    %s\n  ]", name, strings.Join(rows, ",\n    "))
}

func write(example string, n int, columns ...string) {
	text := fmt.Sprintf("{\n  \"N\": %d,\n%s\n}\n", n, strings.Join(columns, ",\n"))
	if err := os.WriteFile(example+"/data.json", []byte(text), 0o644); err != nil {
		log.Fatal(err)
	}
}
