package console

import (
	"bytes"
	"embed"
	"html/template"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/language"
	localized "golang.org/x/text/message"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/internal/ui/render"
)

var (
	//go:embed templates
	templateFiles embed.FS
	//go:embed static
	staticFiles embed.FS

	assets = http.FileServerFS(staticFiles)
)

// printer writes the pages.
type printer struct{ templates *template.Template }

// newPrinter takes a plugin that may be nil.
func newPrinter(plugin *text.Plugin) printer {
	return printer{template.Must(template.New("").Funcs(template.FuncMap{
		"count": count, "number": number, "prose": prose, "nodeLink": nodeLink, "poolLink": poolLink,
		"timestamp": text.Time, "reword": plugin.Reword, "capital": capital, "latency": latency, "amount": amount, "split": strings.Split,
		"money": text.Money, "byPool": render.DescribePools, "monthly": func(hourly float64) string { return text.Money(hourly * ebbv1.HoursPerMonth) },
	}).ParseFS(templateFiles, "templates/*.html"))}
}

func isAsset(path string) bool {
	file, err := fs.Stat(staticFiles, strings.TrimPrefix(path, "/"))
	return err == nil && !file.IsDir()
}

// write is the only way to the browser. Templates escape markup, and this what would reorder or hide text.
func write[T any](p printer, w http.ResponseWriter, status int, name string, data T) {
	var drawn bytes.Buffer
	if err := p.templates.ExecuteTemplate(&drawn, name+".html", data); err != nil {
		http.Error(w, "A bug in Ebb: "+err.Error(), http.StatusInternalServerError)
		return
	}
	lines := strings.Split(drawn.String(), "\n")
	for i, line := range lines {
		lines[i] = text.Safe(strings.TrimRight(line, "\r"))
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, strings.Join(lines, "\n")) // The browser has left.
}

var english = localized.NewPrinter(language.English)

func number(n int) string { return english.Sprint(n) }

func count(n int, noun string) string { return number(n) + " " + text.Plural(n, noun, noun+"s") }

func capital(s string) string {
	first, size := utf8.DecodeRuneInString(s)
	if size == 0 {
		return s
	}
	return string(unicode.ToUpper(first)) + s[size:]
}

func nodeLink(name string) string { return nodePage.link(url.Values{"name": {name}}) }

func poolLink(name string) string { return nodeFilter{Pool: name}.link() }

// span is a part of one of Ebb's sentences.
type span struct {
	Text   string
	IsCode bool
}

// prose sets apart what is in backticks. It is only for Ebb's own words and
// for fixes, in which all others are [text.Inert]. Messages stay plain text.
func prose(sentence string) []span {
	parts := strings.Split(sentence, "`")
	if len(parts)%2 == 0 {
		parts = []string{sentence}
	}
	spans := make([]span, len(parts))
	for i, part := range parts {
		spans[i] = span{Text: part, IsCode: i%2 == 1}
	}
	return spans
}
