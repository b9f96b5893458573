package imported

import (
	"strconv"
	"strings"
	"unicode"
)

const stanDensity, stanDivergent = "lp__", "divergent__"

// stanSettings is the "name = value" comments of CmdStan and RStan.
type stanSettings map[string]string

// withoutComments blanks the comments of a Stan file, so that lines keep their
// numbers. It returns no settings for any other file.
func withoutComments(f file) (file, stanSettings) {
	if !strings.Contains(f.text[:min(len(f.text), 1000)], "stan_version_major") {
		return f, nil
	}
	settings := stanSettings{}
	var table strings.Builder
	table.Grow(len(f.text))
	for line := range strings.Lines(f.text) {
		// A spreadsheet pads a comment with separators, may quote it, and writes errors such as #N/A.
		if comment, ok := strings.CutPrefix(strings.TrimLeft(line, `" `), "#"); ok && strings.IndexFunc(comment, unicode.IsUpper) != 0 {
			words := strings.FieldsFunc(comment, func(r rune) bool { return strings.ContainsRune(" =,;\"\t\n", r) })
			if len(words) > 1 && settings[words[0]] == "" {
				settings[words[0]] = words[1]
			}
			line = "\n"
		}
		table.WriteString(line)
	}
	return file{f.name, table.String()}, settings
}

// count returns the first of the named settings that is a count, or 0.
func (s stanSettings) count(names ...string) int {
	for _, name := range names {
		if n, err := strconv.ParseUint(s[name], 10, 31); err == nil {
			return int(n)
		}
	}
	return 0
}

// apply gives a chain its thinning and any saved warm-up, and checks that it is whole.
func (s stanSettings) apply(f file, c *chain) error {
	thin := max(s.count("thin"), 1)
	if c.step = int64(thin); s["save_warmup"] == "1" || s["save_warmup"] == "true" {
		c.burnin = (s.count("num_warmup", "warmup") + thin - 1) / thin
	}
	if c.burnin >= len(c.values[0]) {
		return f.errorf(0, "the chain got no further than warm-up").Hintf(cutHint)
	}
	return nil
}

// stanName writes beta.1.2 as beta[1,2].
func stanName(heading string) string {
	name, indices, _ := strings.Cut(heading, ".")
	if indices == "" || strings.Trim(indices, "0123456789.") != "" || strings.HasSuffix(indices, ".") {
		return heading
	}
	return name + "[" + strings.ReplaceAll(indices, ".", ",") + "]"
}
