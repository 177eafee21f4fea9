package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/scproxy/scproxy/test/bench/profile"
)

const (
	module = "github.com/scproxy/scproxy"

	// These are in the bench's folder.
	binaryFile      = "scproxy.exe" // Windows needs the suffix, and no other system minds
	certificateFile = "upstream.pem"
)

// write saves a file in the bench's folder, and returns its path.
func (b *bench) write(name, text string) string {
	path := filepath.Join(b.folder, name)
	check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// build compiles the command that is measured. It has no option to take a
// profile, so for -cpuprofile it is built with an overlay in which main takes one.
func (b *bench) build() {
	build := b.goIn("cmd/scproxy", "build", "-o", filepath.Join(b.folder, binaryFile))
	if b.profiles != "" {
		original := filepath.Join(build.Dir, "main.go")
		edited := b.write("main.go", strings.NewReplacer(
			"\npackage main\n", "\npackage main; import \""+module+"/test/bench/profile\"\n",
			"\nfunc main() {", "\nfunc main() { defer profile.FromEnv()();",
		).Replace(string(must(os.ReadFile(original)))))
		overlay := b.write("overlay.json", fmt.Sprintf(`{"Replace":{%q:%q}}`, original, edited))
		build.Args = append(build.Args, "-overlay", overlay)
	}
	output(build)
}

// goIn returns a go command that runs in the folder of one of this module's packages.
func (b *bench) goIn(pkg string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.ctx, "go", args...)
	cmd.Dir = strings.TrimSpace(output(exec.CommandContext(b.ctx, "go", "list", "-f", "{{.Dir}}", module+"/"+pkg)))
	return cmd
}

var notInFileNames = regexp.MustCompile(`[^a-z0-9]+`)

// command returns a command that a row measures. It gets none of the user's own settings or keys.
func (b *bench) command(row, program string, args ...string) *exec.Cmd {
	var profilePrefix string
	if b.profiles != "" {
		profilePrefix = filepath.Join(b.profiles, notInFileNames.ReplaceAllString(strings.ToLower(b.section+" "+row), "-"))
	}
	cmd := exec.CommandContext(b.ctx, program, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		prefix, _, _ := strings.Cut(v, "_")
		return slices.Contains([]string{"SCPROXY", "OPENAI", "ANTHROPIC", "OTEL"}, prefix)
	})
	cmd.Env = append(cmd.Env, "OPENAI_API_KEY=bench", "ANTHROPIC_API_KEY=bench",
		"SSL_CERT_FILE="+filepath.Join(b.folder, certificateFile), profile.Variable+"="+profilePrefix)
	return cmd
}

func (b *bench) scproxy(row string, args ...string) *exec.Cmd {
	return b.command(row, filepath.Join(b.folder, binaryFile), args...)
}

// output runs a command to its end, and returns what it printed.
func output(cmd *exec.Cmd) string {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		fail("%s: %w\n%s%s", cmd, err, stdout, &stderr)
	}
	return string(stdout)
}

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}
