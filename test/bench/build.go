package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	mainPackage    = "github.com/scproxy/scproxy/cmd/scproxy"
	profilePackage = "github.com/scproxy/scproxy/test/bench/profile"
)

// build compiles the command that is measured.
func (b *bench) build(ctx context.Context) error {
	b.binary = filepath.Join(b.folder, "scproxy.exe") // Windows needs the suffix, and no other system minds
	args := []string{"build", "-o", b.binary}
	if b.profiles != "" {
		overlay, err := b.profilingOverlay(ctx)
		if err != nil {
			return err
		}
		args = append(args, "-overlay", overlay)
	}
	if out, err := exec.CommandContext(ctx, "go", append(args, mainPackage)...).CombinedOutput(); err != nil {
		return fmt.Errorf("building scproxy: %w\n%s", err, out)
	}
	return nil
}

// profilingOverlay writes an overlay for go build in which scproxy's main takes a
// profile, since the command has no option for that. It returns the overlay's path.
func (b *bench) profilingOverlay(ctx context.Context) (string, error) {
	dir, err := packageDir(ctx, mainPackage)
	if err != nil {
		return "", err
	}
	original, edited := filepath.Join(dir, "main.go"), filepath.Join(b.folder, "main.go")
	source, err := os.ReadFile(original)
	if err != nil {
		return "", err
	}
	withProfile := strings.NewReplacer(
		"\npackage main\n", "\npackage main; import \""+profilePackage+"\"\n",
		"\nfunc main() {", "\nfunc main() { defer profile.FromEnv()();",
	).Replace(string(source))
	overlay, _ := json.Marshal(map[string]map[string]string{"Replace": {original: edited}}) // strings always encode
	path := filepath.Join(b.folder, "overlay.json")
	return path, errors.Join(os.WriteFile(edited, []byte(withProfile), 0o600), os.WriteFile(path, overlay, 0o600))
}

func packageDir(ctx context.Context, importPath string) (string, error) {
	dir, err := exec.CommandContext(ctx, "go", "list", "-f", "{{.Dir}}", importPath).Output()
	return strings.TrimSpace(string(dir)), err
}

var notInFileNames = regexp.MustCompile(`[^a-z0-9]+`)

// profilePrefix returns how the paths of a row's profiles start, or "" if none are wanted.
func (b *bench) profilePrefix(row string) string {
	if b.profiles == "" {
		return ""
	}
	return filepath.Join(b.profiles, notInFileNames.ReplaceAllString(strings.ToLower(b.section+" "+row), "-"))
}
