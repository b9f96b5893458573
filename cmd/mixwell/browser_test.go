//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

// markup would add an element to any page that took it for HTML.
const markup = `</script></text></pre><img src=x onerror=alert(1)>&amp;'`

// A tab is a page in headless Chromium, which can resolve no name.
type tab struct {
	shell
	ctx       context.Context
	downloads string

	mu                   sync.Mutex
	requests, complaints []string
}

func newTab(t *testing.T, s shell) *tab {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not installed")
	}
	if testing.Short() {
		t.Skip("a browser is slow to start")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1280, 1400),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	b := &tab{shell: s, downloads: t.TempDir()}
	ctx, end := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(end)
	b.ctx, end = chromedp.NewContext(ctx)
	t.Cleanup(end)
	b.must(chromedp.Do(b.ctx))
	_, err = chromedp.CallBrowser(b.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: b.downloads}) //nolint:misspell // the protocol's name
	b.must(err)
	note := func(list *[]string, text string) {
		b.mu.Lock()
		defer b.mu.Unlock()
		*list = append(*list, text)
	}
	requests, console := chromedp.Events(b.ctx, network.RequestWillBeSent), chromedp.Console(b.ctx)
	go requests(func(e network.EventRequestWillBeSent, err error) bool {
		if err == nil {
			note(&b.requests, e.Request.URL)
		}
		return err == nil
	})
	go console(func(m chromedp.ConsoleMessage, err error) bool {
		if err == nil && !strings.Contains(m.String(), "responded with a status of 40") { // refusals are tested for
			note(&b.complaints, m.String())
		}
		return err == nil
	})
	return b
}

func (b *tab) open(url string) {
	b.Helper()
	b.must(chromedp.Do(b.ctx, chromedp.Navigate(url)))
}

// eval has $ and $$ for one element and for all, and text for an element's text.
func (b *tab) eval(js string) (string, error) {
	return chromedp.Run(b.ctx, chromedp.Evaluate[string](`{ const $ = q => document.querySelector(q), $$ = q => [...document.querySelectorAll(q)],
		text = q => $(q)?.textContent; String(`+js+`) }`))
}

func (b *tab) get(js string) string {
	b.Helper()
	value, err := b.eval(js)
	b.must(err)
	return value
}

// await waits for an expression to have the value, through any change of page.
func (b *tab) await(js string, want any) {
	b.Helper()
	var got string
	defer func() {
		if got != fmt.Sprint(want) {
			b.Logf("%s is %q, want %q", js, got, want)
		}
	}()
	b.until(func() bool { got, _ = b.eval(js); return got == fmt.Sprint(want) })
}

func (b *tab) search(text string) {
	b.Helper()
	quoted, _ := json.Marshal(text)
	b.get(fmt.Sprintf(`($('nav input').value = %s, $('nav input').dispatchEvent(new Event('input')))`, quoted))
}

// download presses a plot's button, and returns the file.
func (b *tab) download(plot, format, name string) string {
	b.Helper()
	b.get(fmt.Sprintf(`[...$('figure.%s').querySelectorAll('button')].find(b => b.textContent == '%s').click()`, plot, format))
	var content []byte
	b.until(func() bool { content, _ = os.ReadFile(filepath.Join(b.downloads, name)); return len(content) > 0 })
	return string(content)
}

// behaved checks that the page asked for nothing from elsewhere, and had no error.
func (b *tab) behaved(home string) {
	b.Helper()
	b.await(`$$('img, svg script, parsererror').length`, 0)
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, url := range b.requests {
		if !regexp.MustCompile(`^(file:|blob:|data:|` + regexp.QuoteMeta(home) + `)`).MatchString(url) {
			b.Errorf("the page asked for %s", url)
		}
	}
	if len(b.requests) == 0 || len(b.complaints) > 0 {
		b.Errorf("%d requests, and the console has %q", len(b.requests), b.complaints)
	}
}

const markedModel = `# ` + markup + `
model {
  for (j in 1:3) { theta[j] ~ dnorm(mu, 1) }
  for (i in 1:length(y)) { y[i] ~ dt(theta[1], 1, 4) }
  mu ~ dnorm(0, 0.01)
}`

func TestReportsInChromium(t *testing.T) {
	t.Parallel()
	s := newShell(t, 20)
	b := newTab(t, s)

	const name = `<b>it's$(x).bug`
	s.write(name, markedModel)
	s.run(0, "run "+name+" --data data.json --seed 1 --out healthy --expr mu>3")
	s.run(0, "report healthy")
	b.open("file://" + filepath.Join(s.dir, "healthy/report.html"))
	b.await(`$$('section').map(s => s.id)`, "verdict,estimates,variables,pairs,arrays,record")
	b.await(`$('#verdict').className + ' ' + text('.lead').split(':')[0]`, "good Converged")
	b.await(`text('h1')`, name)
	b.await(`text('#model')`, markedModel)
	b.await(`$$('#estimates .name').map(n => n.textContent)`, "mu>3,mu,theta[1],theta[2],theta[3]")
	b.await(`[$$('figure.scatter').length, $$('figure.caterpillar').length]`, "6,1")
	b.search("mu")
	b.await(`$$('#variables article:first-child figure').map(f => f.classList[0])`, "grb,history,density,autocorrelation,ranks")
	b.await(`text('figure.density').includes('P(mu>3) = 0.') && text('figure.history').includes('burn-in')`, true)
	s.run(0, "report healthy --variable mu --plot grb --out grb.svg")
	if paper, _ := os.ReadFile(filepath.Join(s.dir, "grb.svg")); b.download("grb", "SVG", "mu-grb.svg") != string(paper) {
		t.Error("the page's diagram is not the one for a paper")
	}
	if png := b.download("grb", "PNG", "mu-grb.png"); !strings.HasPrefix(png, "\x89PNG") || len(png) < 10_000 {
		t.Errorf("the PNG has %d bytes", len(png))
	}
	if out, err := s.program("sh", "-c", b.get(`text('#command')`)+" --out again").CombinedOutput(); err != nil {
		t.Fatalf("the report's command: %v\n%s", err, out)
	}
	if s.run(0, "export again") != s.run(0, "export healthy") {
		t.Error("the report's command does not repeat the run")
	}
	b.behaved("file:")

	// Another program's draws: many variables, of which one has two modes.
	const variables = 300
	rng, csv := rand.New(rand.NewPCG(3, 4)), []byte(".chain")
	for v := range variables {
		csv = fmt.Appendf(csv, ",b[%d]", v+1)
	}
	csv = fmt.Appendf(csv, ",%s\n", markup)
	for row := range 4 * 100 {
		csv = fmt.Append(csv, row/100+1)
		for range variables {
			csv = fmt.Appendf(csv, ",%.3f", rng.NormFloat64())
		}
		csv = fmt.Appendf(csv, ",%.3f\n", rng.NormFloat64()+float64(row/200*30))
	}
	s.write("draws.csv", string(csv))
	s.run(0, "report draws.csv")
	b.open("file://" + filepath.Join(s.dir, "report.html"))
	b.await(`$('#verdict').className + ' ' + text('#verdict .name')`, "bad "+markup)
	b.await(`text('#variables h3') + text('#variables .fault')`, markup+"separate modes")
	b.await(`text('figure.history title')`, "History of "+markup)
	b.await(`$$('#estimates tbody tr').length + ' ' + $$('#variables article').length`, "15 10")
	b.get(`$$('#variables .pager button')[1].click()`)
	b.await(`$('#variables .pager').firstChild.data`, "11–20 of 301")
	for _, v := range []string{"b[1]", "b[150]", "b[300]"} {
		b.search(strings.ToUpper(v) + " ")
		b.await(`$$('#variables article').length + text('figure.history title')`, "1History of "+v)
	}
	b.get(`$('#verdict .name').click()`)
	b.await(`text('#variables h3')`, markup)
	b.behaved("file:")
}

// announced finds the page that signs in to a dashboard, in a TMPDIR of its own.
func announced(s shell, temporary string) (page, opener, token string) {
	var parts []string
	s.until(func() bool {
		if found, _ := filepath.Glob(filepath.Join(temporary, "*", "open.html")); len(found) == 1 {
			content, _ := os.ReadFile(found[0])
			opener, parts = found[0], regexp.MustCompile(`url=(.*)#token=([^"]+)"`).FindStringSubmatch(string(content))
		}
		return parts != nil
	})
	if stat, _ := os.Stat(opener); stat.Mode().Perm() != 0o600 {
		s.Errorf("the token's page has the mode %v", stat.Mode())
	}
	return parts[1], opener, parts[2]
}

func TestDashboardInChromium(t *testing.T) {
	t.Parallel()
	temporary := t.TempDir()
	s := newShell(t, 20).with("TMPDIR=" + temporary)
	b := newTab(t, s)

	p := s.spawn("coordinator --listen 127.0.0.1:0 --dashboard 127.0.0.1:0 --dir served --log-level debug", "listening on ")
	flag := " --coordinator " + strings.TrimPrefix(p.cue, "listening on ")
	page, opener, token := announced(s, temporary)
	b.open(page)
	signIn := func(token string) {
		b.await(`$('form').hidden`, false)
		b.get(`($('#token').value = '` + token + `', $('form').requestSubmit())`)
	}
	signIn("wrong")
	b.await(`text('#notice') + $('#runs').checkVisibility()`, "That token was refused.false")
	signIn(token)
	b.await(`text('.board .quiet')`, "0 of 0 cores busy")

	const name = `<img>.bug`
	s.write(name, markedModel)
	id := strings.TrimSpace(s.run(0, "run "+name+" --data data.json --seed 1 --chains 8 --thin 200 --burnin 1000 --draws 1e8 --expr mu>3 --detach"+flag))
	b.await(`$$('#runs td').map(c => c.textContent).filter((_, i) => [0, 1, 4].includes(i))`, id+","+name+",waiting for a worker")
	b.await(`text('#run > p')`, "Waiting for the first draws…")
	s.start("worker --cores 1 --log-level info"+flag, "connected")
	b.await(`$$('#workers tbody tr').length + text('#model')`, "1"+markedModel)
	b.search("mu")
	b.await(`text('figure.density')?.includes('P(mu>3)') && $('#verdict').className`, "going")
	b.get(`window.earlier = $('figure.history').innerHTML`)
	b.await(`$('figure.history').innerHTML != window.earlier`, true)
	b.await(`/^about \d/.test(text('#runs td:last-child'))`, true)
	s.run(0, "cancel "+id+flag)
	b.await(`text('#runs td:nth-child(5)') + ' ' + ($('#verdict').className != 'going')`, "cancelled true")
	if pdf := b.download("density", "PDF", "mu-density.pdf"); !strings.HasPrefix(pdf, "%PDF") {
		t.Errorf("the PDF begins %.20q", pdf)
	}
	s.run(0, "report "+id+" --out copy.html"+flag)

	b.get(`sessionStorage.clear()`)
	b.open("file://" + opener)
	b.await(`text('#runs td') + ' ' + location.href`, id+" "+page)
	b.behaved(page)
	b.mu.Lock()
	requests := strings.Join(b.requests, " ")
	b.mu.Unlock()
	if status := p.end(os.Interrupt); status != 0 || strings.Contains(p.rest.String()+requests, token) {
		t.Errorf("status %d, or the token is in the log or a URL", status)
	}
	if _, err := os.Stat(opener); err == nil {
		t.Error("the token's page outlives the coordinator")
	}
	b.await(`text('#notice').split('.')[0]`, "The coordinator does not answer")
}

func TestARunServesItsOwnDashboard(t *testing.T) {
	t.Parallel()
	temporary := t.TempDir()
	s := newShell(t, 20).with("TMPDIR=" + temporary)
	p := s.spawn(runModel+" --chains 8 --thin 1000 --draws 1e8 --dashboard 127.0.0.1:0", "dashboard on ")
	page, _, token := announced(s, temporary)
	ask := func(token string) string {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, page+"dashboard/status", nil)
		s.must(err)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := new(http.Transport).RoundTrip(request) // with no proxy
		s.must(err)
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return response.Status + string(body)
	}
	s.until(func() bool { return strings.Contains(ask(token), `"model":"model.bug"`) })
	if refused := ask("wrong"); !strings.HasPrefix(refused, "401") {
		t.Errorf("a wrong token gets %s", refused)
	}
	if p.end(os.Interrupt); p.cue != "dashboard on "+page || strings.Contains(p.rest.String(), token) {
		t.Errorf("it printed %s\n%s", p.cue, p.rest.String())
	}
}
