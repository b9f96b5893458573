package quote

import (
	"os/exec"
	"strings"
	"testing"
)

func TestAShellReadsTheWordsBack(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip(err)
	}
	words := []string{"plain/1.0", "", "a b", "it's", `"$HOME"`, "a;b", "*", "~", "a\nb", "é", `\`}
	out, err := exec.Command("sh", "-c", `printf '%s|' `+Words(words...)).Output()
	if want := strings.Join(words, "|") + "|"; err != nil || string(out) != want {
		t.Errorf("got %q, %v; want %q", out, err, want)
	}
}
