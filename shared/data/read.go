package data

import "github.com/mixwell/mixwell/shared/source"

// Read reads a data file. The error is a source.Errors.
func Read(file string, raw []byte) (Set, error) {
	sets, err := readSets(file, raw)
	if err != nil {
		return nil, err
	}
	return Merge(sets...)
}

// ReadInits reads a file of initial values: one set, or one for each chain.
func ReadInits(file string, raw []byte) ([]Set, error) {
	sets, err := readSets(file, raw)
	for i, set := range sets {
		sets[i] = nil
		for _, a := range set {
			if a.Name != ".RNG.name" && a.Name != ".RNG.seed" {
				sets[i] = append(sets[i], a)
			}
		}
	}
	return sets, err
}

func readSets(file string, raw []byte) ([]Set, error) {
	text, err := Text(file, raw)
	if err != nil {
		return nil, err
	}
	sets, _, fault := readJSON(newInput(file, text))
	if fault != nil {
		return nil, source.Errors{fault}
	}
	return sets, nil
}
