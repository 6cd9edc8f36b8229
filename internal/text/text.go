// Package text puts names and values from a cluster into messages, terminals
// and shell commands, where they must stay plain text.
package text

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Safe escapes whatever a terminal would act on instead of showing: control
// codes, line breaks, direction overrides and invalid UTF-8.
func Safe(s string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if unicode.IsGraphic(r) && r != utf8.RuneError {
			out.WriteRune(r)
		} else {
			quoted := strconv.QuoteToASCII(s[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		}
		s = s[size:]
	}
	return out.String()
}

// Kubectl returns a kubectl command that is safe to paste into a POSIX shell.
func Kubectl(args ...string) string { return Command("kubectl", args...) }

// Command returns a command that is safe to paste into a POSIX shell.
func Command(program string, args ...string) string {
	words := []string{program}
	for _, arg := range args {
		words = append(words, quote(Safe(arg)))
	}
	return strings.Join(words, " ")
}

func quote(word string) string {
	special := func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./:=,@%+", r)
	}
	if word != "" && !strings.ContainsFunc(word, special) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Count reads like "1 node" or "3 nodes".
func Count(n int, noun string) string {
	return strconv.Itoa(n) + " " + Plural(n, noun, noun+"s")
}

// Plural picks the form that agrees with n.
func Plural(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

// List reads like "a, b and c".
func List(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	last := len(items) - 1
	return strings.Join(items[:last], ", ") + " and " + items[last]
}

// Some is a [List] of at most limit items, and then a count of the rest.
func Some(items []string, limit int) string {
	if len(items) <= limit {
		return List(items)
	}
	return List(append(slices.Clone(items[:limit]), strconv.Itoa(len(items)-limit)+" more"))
}

// Duration reads like "10m" or "1h30m", as a settings file has it.
func Duration(d time.Duration) string {
	s := d.String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	if strings.HasSuffix(s, "h0m") {
		s = strings.TrimSuffix(s, "0m")
	}
	return s
}

// Time writes a moment for a message.
func Time(t time.Time) string { return t.UTC().Format(time.RFC3339) }
