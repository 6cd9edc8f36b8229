package dump

import (
	"cmp"

	"go.yaml.in/yaml/v3"
)

// yamlDocuments puts a file's documents together again from its batches.
type yamlDocuments struct {
	*file
	// open is the document that the last batch ended in.
	open *document
}

func (d *yamlDocuments) readBatch(batch parsedBatch) error {
	if batch.err != nil {
		return batch.err
	}
	if err := cmp.Or(d.meter.spendEmptyDocuments(batch.emptyDocuments), d.meter.spendYAML(batch.values, batch.bytes)); err != nil {
		return err
	}
	for _, root := range batch.roots {
		resumed := root.resumes && d.open != nil
		if !resumed {
			if err := d.finishDocument(); err != nil {
				return err
			}
			d.open = d.newDocument(root.line)
		}
		if err := d.readRoot(root, resumed); err != nil {
			return d.open.at.wrap(err)
		}
	}
	return nil
}

func (d *yamlDocuments) finishDocument() error {
	if d.open == nil {
		return nil
	}
	return d.open.finish()
}

func (d *yamlDocuments) readRoot(root yamlRoot, resumed bool) error {
	if root.kind == yaml.SequenceNode {
		d.open.isBareList = true
		return d.readItems(root.items)
	}
	if root.kind != yaml.MappingNode {
		return errNotAnObject
	}
	for i, member := range root.members {
		if err := d.readMember(member, resumed && i == 0); err != nil {
			return place{line: member.line, document: d.open.at.document}.wrap(err)
		}
	}
	return nil
}

func (d *yamlDocuments) readMember(member yamlMember, resumed bool) error {
	switch {
	case member.err != nil:
		return member.err
	case !member.isItems:
		return d.open.addMember(member.name, member.json)
	case d.open.hasItems && !resumed:
		return repeatedKeyError(member.name)
	}
	return d.readItems(member.items)
}

func (d *yamlDocuments) readItems(items []yamlValue) error {
	d.open.hasItems = true
	for _, item := range items {
		if item.err != nil {
			return d.open.nextItem(item.line).wrap(item.err)
		}
		if err := d.open.addItem(item.json, item.line); err != nil {
			return err
		}
	}
	return nil
}
