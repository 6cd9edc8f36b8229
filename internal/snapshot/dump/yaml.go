package dump

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const itemsLine = itemsKey + ":"

// yamlStream parses YAML in batches that end before a document or a list
// item, since the tree of a whole List is some twenty times its text.
type yamlStream struct {
	*file
	batch []byte
	// linesBefore is the number of the file's lines that precede the batch.
	linesBefore int
	// open is the document that the last batch ended in.
	open *document
	// resumes says that the batch carries on with the items of open.
	resumes bool
	// anchored says that later items may refer to this batch, so it cannot end at one.
	anchored bool
	layout   listLayout
}

func (f *file) readYAML(source *lines) error {
	s := &yamlStream{file: f}
	for {
		line, startsLine, err := source.next()
		if errors.Is(err, io.EOF) {
			if err := s.flush(); err != nil {
				return err
			}
			return s.finishDocument()
		}
		if err == nil {
			err = s.add(line, startsLine, source.number)
		}
		if err != nil {
			return place{line: max(1, source.number)}.wrap(err)
		}
	}
}

func (s *yamlStream) add(line []byte, startsLine bool, number int) error {
	if startsLine && len(line) == 0 {
		line = newline // A line of a log still counts.
	}
	if startsLine {
		if err := s.cutBefore(line, number); err != nil {
			return err
		}
	}
	s.batch = append(s.batch, line...)
	err := s.budget.checkObjectSize(len(s.batch))
	if err != nil && s.anchored {
		return fmt.Errorf("%w: a list that uses YAML anchors counts as one object, so save it as JSON", err)
	}
	return err
}

// cutBefore ends a batch that is large enough, if a new one can start with line.
func (s *yamlStream) cutBefore(line []byte, number int) error {
	startsItem := s.layout.startsLaterItem(line)
	switch {
	case len(s.batch) < s.budget.yamlBatchBytes:
	case isDocumentStart(line):
		if err := s.flush(); err != nil {
			return err
		}
		s.batch, s.linesBefore, s.resumes, s.anchored = s.batch[:0], number-1, false, false
	case startsItem && !s.anchored:
		roots, err := s.parse()
		if err != nil {
			return err
		}
		if s.anchored = slices.ContainsFunc(roots, hasAnchor); s.anchored {
			return nil
		}
		if err := s.consume(roots); err != nil {
			return err
		}
		s.batch, s.linesBefore, s.resumes = append(s.batch[:0], itemsLine+"\n"...), number-2, true
	}
	return nil
}

func (s *yamlStream) flush() error {
	roots, err := s.parse()
	if err != nil {
		return err
	}
	return s.consume(roots)
}

// parse returns the root of each document in the batch.
func (s *yamlStream) parse() ([]*yaml.Node, error) {
	var roots []*yaml.Node
	allowance := aliasAllowance(maxAliasGrowth * (len(s.batch) + bufferSize))
	for decoder := yaml.NewDecoder(bytes.NewReader(s.batch)); ; {
		var parsed yaml.Node
		if err := decoder.Decode(&parsed); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, s.explain(err)
		}
		root := parsed.Content[0]
		if err := allowance.spend(root, 0); err != nil {
			return nil, place{line: s.lineOf(root)}.wrap(err)
		}
		roots = append(roots, root)
	}
}

func (s *yamlStream) consume(roots []*yaml.Node) error {
	for i, root := range roots {
		resumed := i == 0 && s.resumes && s.open != nil
		if root.ShortTag() == nullTag {
			continue
		}
		if !resumed {
			if err := s.finishDocument(); err != nil {
				return err
			}
			s.open = s.newDocument(s.lineOf(root))
		}
		if err := s.readRoot(root, resumed); err != nil {
			return s.open.at.wrap(err)
		}
	}
	return nil
}

func (s *yamlStream) finishDocument() error {
	if s.open == nil {
		return nil
	}
	return s.open.finish()
}

func (s *yamlStream) readRoot(root *yaml.Node, resumed bool) error {
	if root.Kind == yaml.SequenceNode {
		s.open.isBareList = true
		return s.readItems(root)
	}
	if root.Kind != yaml.MappingNode {
		return errNotAnObject
	}
	for pair := range slices.Chunk(root.Content, 2) {
		if err := s.readMember(pair[0].Value, pair[1], resumed); err != nil {
			return place{line: s.lineOf(pair[0]), document: s.open.at.document}.wrap(err)
		}
		resumed = false
	}
	return nil
}

func (s *yamlStream) readMember(name string, value *yaml.Node, resumed bool) error {
	if name == itemsKey && value.Kind == yaml.SequenceNode {
		if s.open.hasItems && !resumed {
			return repeatedKeyError(name)
		}
		return s.readItems(value)
	}
	raw, err := toJSON(value)
	if err != nil {
		return err
	}
	return s.open.addMember(name, raw)
}

func (s *yamlStream) readItems(list *yaml.Node) error {
	s.open.hasItems = true
	for _, node := range list.Content {
		raw, err := toJSON(node)
		if err != nil {
			return s.open.nextItem(s.lineOf(node)).wrap(err)
		}
		if err := s.open.addItem(raw, s.lineOf(node)); err != nil {
			return err
		}
	}
	return nil
}

func (s *yamlStream) lineOf(node *yaml.Node) int { return s.linesBefore + node.Line }

var yamlErrorPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// explain turns the parser's line, which counts from the batch, into the file's.
func (s *yamlStream) explain(err error) error {
	line := 1
	if match := yamlErrorPrefix.FindStringSubmatch(err.Error()); match != nil {
		if stated, err := strconv.Atoi(match[1]); err == nil {
			line = stated
		}
	}
	problem := yamlErrorPrefix.ReplaceAllString(err.Error(), "")
	if strings.Contains(problem, "cannot start any token") && bytes.Contains(s.batch, []byte("\n\t")) {
		problem += "; indent with spaces, not tabs"
	}
	return place{line: s.linesBefore + line}.wrap(fmt.Errorf("%w YAML: %s", errSyntax, problem))
}

// listLayout follows the lines of a top-level "items:" block.
type listLayout struct {
	inItems bool
	// bullet is the indentation and dash of the first item, once that is seen.
	bullet string
}

// startsLaterItem takes each line in turn and reports whether it starts an item other than the first.
func (l *listLayout) startsLaterItem(line []byte) bool {
	content := bytes.TrimLeft(line, " ")
	indent := len(line) - len(content)
	switch content = bytes.TrimSpace(content); {
	case len(content) == 0 || content[0] == '#':
	case l.inItems && l.bullet == "" && hasWordPrefix(content, "-"):
		l.bullet = string(line[:indent+1])
	case l.inItems && l.bullet != "" && hasWordPrefix(line, l.bullet):
		return true
	case indent == 0 || l.bullet == "":
		*l = listLayout{inItems: indent == 0 && string(content) == itemsLine}
	}
	return false
}
