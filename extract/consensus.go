package extract

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/scproxy/scproxy/extract/internal/consensus"
)

// Consensus builds the JSON that has each field's commonest value among the
// counted replies, of which chosen is one. Ties go to the chosen reply. Ignored
// paths, and fields that only explain the answer, are left out.
//
// The result may match no reply, and its fields need not fit each other: a total
// may not be the sum of its lines. It is nil if the chosen reply's answer is not
// JSON, or has more than vote.MaxFields values.
func (o Options) Consensus(counted []Reply, chosen Reply) json.RawMessage {
	anchor, ok := o.jsonOf(chosen)
	if !ok {
		return nil
	}
	var documents []gjson.Result
	for _, r := range counted {
		if document, ok := o.jsonOf(r); ok {
			documents = append(documents, document)
		}
	}
	return consensus.Build(documents, anchor, o.writer())
}

// jsonOf returns the JSON that a reply's answer was read from, less what does not count.
func (o Options) jsonOf(r Reply) (gjson.Result, bool) {
	v, _, found := o.find(r)
	return gjson.Parse(v.Document), found && v.Document != ""
}
