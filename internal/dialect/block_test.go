package dialect

import "testing"

func FuzzABlockComesBackAsItWas(f *testing.F) {
	for _, events := range []string{
		"",
		`{"sequence_number":9,"obfuscation":"aB3"} {"obfuscation":"","sequence_number":10} {"sequence_number":10}`,
		`obfuscation":"7"obfuscation":"8,sequence_number":sequence_number":}sequence_number":007,sequence_number":8`,
		`sequence_obfuscation":"number":1,sequence_number":99999999999999999999,sequence_number":1}obfuscation":"`,
	} {
		f.Add(events)
	}
	f.Fuzz(func(t *testing.T, events string) {
		if got := string(mergeBlocks(nil, []byte(events)).appendTo(nil)); got != events {
			t.Errorf("got %q", got)
		}
	})
}
