package diagnostics

import (
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/mixwell/mixwell/shared/lanes"
)

const (
	firstShifts = 3   // lags up to 16, enough for most chains
	maxShifts   = 81  // beyond about 640 lags the FFT is cheaper
	tileRows    = 248 // with its transpose, a tile fills L1; no power of 2, whose rows would collide there
)

// An autocovariance sums x[i]·x[i+lag] over centred chains, for ever more lags.
//
// Short lags are a matrix product. Cut a chain into rows of eight draws: the
// transpose of that matrix times itself, shifted by g rows, holds in cell (p, l)
// products at lag 8g + l - p.
type autocovariance struct {
	series []float64
	draws  int // in each chain
	chains []centred
	shifts int // done so far
	sums   []float64

	rows      []lanes.Row
	transpose []float64
	product   [lanes.Width]lanes.Row
	call      lanes.Call

	signal, power []complex128
}

type centred struct {
	streaks []int32
	mean    float64
}

func (a *autocovariance) reset(series []float64, draws int) {
	a.series, a.draws, a.chains, a.shifts, a.sums = series, draws, a.chains[:0], 0, a.sums[:0]
}

func (a *autocovariance) add(streaks []int32, mean float64) {
	a.chains = append(a.chains, centred{streaks, mean})
}

// extend returns the sums by lag: more of them at each call, and finally all.
func (a *autocovariance) extend() []float64 {
	if a.shifts >= maxShifts {
		return a.allLags()
	}
	return a.through(max(3*a.shifts, firstShifts))
}

// through returns the sums for as many lags as so many shifts complete.
func (a *autocovariance) through(upTo int) []float64 {
	rows := (a.draws + lanes.Width - 1) / lanes.Width
	upTo = min(upTo, rows)
	a.sums = append(a.sums, make([]float64, upTo*lanes.Width-len(a.sums))...)
	for _, chain := range a.chains {
		for first := 0; first < rows-a.shifts; first += tileRows {
			a.addTile(chain, first, min(tileRows, rows-first), upTo)
		}
	}
	a.shifts = upTo
	if upTo == rows {
		return a.sums[:a.draws]
	}
	return a.sums[:(upTo-1)*lanes.Width+1] // later lags still lack the next shift's cells
}

// addTile adds the products whose earlier draw lies in the size rows from first.
func (a *autocovariance) addTile(chain centred, first, size, upTo int) {
	a.rows, a.transpose = resize(a.rows, size+upTo), resize(a.transpose, size*lanes.Width)
	series, mean, streaks := a.series, chain.mean, chain.streaks[first*lanes.Width:]
	whole := min(len(streaks)/lanes.Width, len(a.rows))
	for k := range whole {
		s := (*[lanes.Width]int32)(streaks[k*lanes.Width:])
		row := &a.rows[k]
		row[0], row[1], row[2], row[3] = series[s[0]]-mean, series[s[1]]-mean, series[s[2]]-mean, series[s[3]]-mean
		row[4], row[5], row[6], row[7] = series[s[4]]-mean, series[s[5]]-mean, series[s[6]]-mean, series[s[7]]-mean
	}
	if whole < len(a.rows) {
		clear(a.rows[whole:])
		for l, streak := range streaks[whole*lanes.Width:] {
			a.rows[whole][l] = series[streak] - mean
		}
	}
	rows := a.rows[:size]
	for p := 0; p < lanes.Width; p += 2 {
		even, odd := a.transpose[p*size:][:size], a.transpose[(p+1)*size:][:size]
		for k := range rows {
			even[k], odd[k] = rows[k][p], rows[k][p+1]
		}
	}

	dot := lanes.Best().Funcs[lanes.Dot]
	a.call = lanes.Call{Dst: lanes.Tile(a.product[:]), A: lanes.Floats(a.transpose), Size: size}
	for shift := a.shifts; shift < upTo; shift++ {
		a.call.B = lanes.Tile(a.rows[shift:])
		dot(&a.call, 0, lanes.Width)
		for p := range a.product {
			for l := max(p-shift*lanes.Width, 0); l < lanes.Width; l++ {
				a.sums[shift*lanes.Width+l-p] += a.product[p][l]
			}
		}
	}
}

// allLags takes the chains two at a time, as the real and imaginary parts of one
// signal, and adds up the power spectra. The real part of one inverse transform
// is then the sum for all.
func (a *autocovariance) allLags() []float64 {
	size := 1 << bits.Len(uint(2*a.draws-1))
	a.signal, a.power = resize(a.signal, size), resize(a.power, size)
	clear(a.power)
	for pair := range slices.Chunk(a.chains, 2) {
		clear(a.signal)
		for k, chain := range pair {
			part := [...]complex128{1, 1i}[k]
			for i, streak := range chain.streaks {
				a.signal[i] += part * complex(a.series[streak]-chain.mean, 0)
			}
		}
		for k, c := range fourier.CoefficientsRadix2(a.signal) {
			a.power[k] += complex(real(c)*real(c)+imag(c)*imag(c), 0)
		}
	}
	a.sums = resize(a.sums, a.draws)
	for lag, c := range fourier.SequenceRadix2(a.power)[:a.draws] {
		a.sums[lag] = real(c) / float64(size)
	}
	return a.sums
}
