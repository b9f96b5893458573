package report

import (
	"crypto/sha256"
	_ "embed" // for the page's parts
	"encoding/base64"
	"fmt"
)

var (
	//go:embed web/page.css
	styles string
	//go:embed web/page.js
	layout string
	//go:embed web/file.js
	fileScript string
)

// A Page is an HTML document that holds no text of a user's. Data may go between
// its halves.
type Page struct {
	Opening, Closing string
	// Policy lets the page run its own script and styles, and nothing else.
	Policy string
}

// NewPage returns a page whose script has the use of web/page.js. connect is where
// it may make requests to, as a content security policy says it.
func NewPage(script, connect string) Page {
	script = "'use strict';\n" + layout + script
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	policy := fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; img-src blob: data:; connect-src %s; base-uri 'none'; form-action 'none'",
		hash(script), hash(styles), connect)
	return Page{
		Policy: policy,
		Opening: `<!doctype html>
<html lang="en-GB">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="` + policy + `">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>mixwell</title>
<link rel="icon" href="data:,">
<style>` + styles + `</style>
<body>
<main><noscript>This page needs JavaScript.</noscript></main>
`,
		Closing: "<script>" + script + "</script>\n",
	}
}
