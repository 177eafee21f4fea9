package extract_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/scproxy/scproxy/extract"
)

var working = strings.Repeat("We take 12 crates of 8 and add the 14 that were left, which gives 110 so far.\n", 26)

func benchmarkFind(b *testing.B, name string, r extract.Reply) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		b.SetBytes(int64(len(r.Text)))
		for b.Loop() {
			extract.Options{}.Find(r)
		}
	})
}

// BenchmarkFind measures replies of about 2 KB.
func BenchmarkFind(b *testing.B) {
	for _, c := range [][2]string{
		{"tag", "<answer>5818</answer>"},
		{"unit", "<answer>$5,818.50 per day</answer>"},
		{"text", "<answer>Marie Curie</answer>"},
		{"phrase", "Final answer: 5818"},
		{"conclusion", "So the shop has 5,818 eggs left."},
		{"verdict", "Score: 8/10"},
		{"essay", "Both of the shops did well in the years that followed, and neither closed."},
		{"fraction", `\boxed{\frac{14}{3}}`},
		{"root", `\boxed{\frac{3+2\sqrt{5}}{7\pi}}`},
		{"polynomial", `\boxed{x^3-3x^2+4x-1}`},
		{"equation", `\boxed{2x+4y-3=0}`},
		{"trigonometry", `\boxed{2\sin x\cos y}`},
	} {
		benchmarkFind(b, c[0], extract.Reply{Text: working + c[1]})
	}
	benchmarkFind(b, "opening", extract.Reply{Text: "Yes, there are enough. " + working})
	benchmarkFind(b, "code", extract.Reply{Text: working + "```go\nreturn a + b\n```\nThat adds them."})
	benchmarkFind(b, "json", extract.Reply{Text: fmt.Sprintf(`{"reasoning": %q, "answer": 5818}`, working)})
	benchmarkFind(b, "tool", calling(`weather {"city": "Oslo", "days": 2}`))
}

// hostile replies are a start, a part to repeat and an end.
var hostile = [][3]string{
	{"", "word ", ""},
	{"", "<answer>", ""},
	{"", "<answer>.</answer>", ""},
	{"", "<answer>1</answer> or ", ""},
	{"", "1. Answer: 1\n2. a\n", ""},
	{".", "\n", "."},
	{"", "<think>", ""},
	{"", "<", ""},
	{"", "<tool_call>a", ""},
	{"", `\boxed{`, ""},
	{"", `\boxed{1},`, ""},
	{`\boxed{`, "(", "}"},
	{"", "answer ", ""},
	{"", "The answer is ? ", ""},
	{"", "Answer:\n- a\n", ""},
	{"Answer: ", "$a. ", ""},
	{"Answer: ", "Op. 1! ", ""},
	{"Answer: 1. Wait, ", "no. ", ""},
	{"", "1", `\boxed{1}`},
	{"<answer>", `\color{`, `\frac</answer>`},
	{"Answer: ", "so it is 1 ", ""},
	{"<answer>", "1", "</answer>"},
	{"<answer>", "é ", "</answer>"},
	{"<answer>", `\text{`, `\frac</answer>`},
	{"<answer>", "a = ", "</answer>"},
	{"", "[", ""},
	{"", "[[1]](", ""},
	{"", "Score: 1\n", ""},
	{"", "Score: ", ""},
	{"", "score 1/1 ", "\nVerdict: pass"},
	{"The student has <answer>1</answer>", " a,", ""},
	{"", `a {"a": `, ""},
	{"", `a "`, ""},
	{"", "```go\na\n```\n", ""},
	{"", "box", ""},
	{"", "[[ ## a ## ]]", ""},
	{"", "<a>1</a>", ""},
	{"<answer>1</answer>", "<a>1</a>", ""},
	{"", "[[1]] ", ""},
	{"", "答案是", ""},
	{"Yes", ", so 1", ""},
	{strings.Repeat("Answer: it is what? the answer is good ", 16), "é ", "?"},
	{strings.Repeat("Score: it is so. ", 32), "it is ", "\na\nb"},
	{strings.Repeat("\\boxed{", 16), "é", strings.Repeat("}", 16)},
	{"SELECT a FROM ", "[/*'", ""},
	{"[", "1,", "1]"},
	{"{", `"a":1,`, `"b":1}`},
	{strings.Repeat("[", 40), `"a",`, "1" + strings.Repeat("]", 40)},
}

func hostileReply(parts [3]string, size int) extract.Reply {
	return extract.Reply{Text: parts[0] + strings.Repeat(parts[1], size/len(parts[1])) + parts[2]}
}

// BenchmarkHostile shows linear time: the MB/s of each reply holds as it grows.
func BenchmarkHostile(b *testing.B) {
	for _, parts := range hostile {
		for _, size := range []int{128 << 10, 2 << 20} {
			benchmarkFind(b, fmt.Sprintf("%.8s%s/%dKB", parts[0], parts[1], size>>10), hostileReply(parts, size))
		}
	}
}

func TestHostileRepliesGiveBoundedAnswers(t *testing.T) {
	for _, parts := range hostile {
		answer, found := extract.Options{}.Find(hostileReply(parts, 64<<10))
		checkBounds(t, answer, found)
	}
}
