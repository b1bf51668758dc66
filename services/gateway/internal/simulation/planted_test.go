package simulation

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var allBugs = flag.Bool("all-bugs", false, "plant every bug, and not only the quick ones")

const (
	moduleRoot = "../../../.."
	// switchSource gives each package that has a bug the variable which says whether that is on.
	switchSource = "package %s\n\nimport \"os\"\n\nvar plantedBug = os.Getenv(\"PLANTED_BUG\")\n"
)

// plant gives the product's changed files by their paths. It fails if a bug's place is gone.
func plant(t *testing.T, chosen []bug) map[string]string {
	files := map[string]string{}
	for _, b := range chosen {
		path := must(filepath.Abs(filepath.Join(moduleRoot, b.file)))
		if files[path] == "" {
			files[path] = string(must(os.ReadFile(path)))
		}
		if found := strings.Count(files[path], b.sound); found != 1 {
			t.Errorf("%s has %q %d times, so give the bug %q its new place", b.file, b.sound, found, b.name)
		}
		files[path] = strings.Replace(files[path], b.sound, strings.ReplaceAll(b.faulty, "BUG", fmt.Sprintf("(plantedBug == %q)", b.name)), 1)
		files[filepath.Join(filepath.Dir(path), "planted.go")] = fmt.Sprintf(switchSource, filepath.Base(filepath.Dir(path)))
	}
	return files
}

// buildWith compiles this package's tests over some changed files, and leaves the checkout alone.
func buildWith(t *testing.T, files map[string]string) (binary string) {
	folder, replace := t.TempDir(), map[string]string{}
	for path, source := range files {
		replace[path] = filepath.Join(folder, fmt.Sprint(len(replace), ".go"))
		check(os.WriteFile(replace[path], []byte(source), 0o600))
	}
	overlay, binary := filepath.Join(folder, "overlay.json"), filepath.Join(folder, "planted.test")
	check(os.WriteFile(overlay, must(json.Marshal(map[string]map[string]string{"Replace": replace})), 0o600))
	if output, err := exec.CommandContext(t.Context(), "go", "test", "-c", "-trimpath", "-vet=off", "-overlay", overlay, "-o", binary).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return binary
}

func TestEveryBugHasItsPlace(t *testing.T) { plant(t, bugs) }

// The bugs share one binary, in which each is off unless it is named.
func TestPlantedBugsAreCaught_Long(t *testing.T) {
	var chosen []bug
	for _, b := range bugs {
		if b.quick || *allBugs {
			chosen = append(chosen, b)
		}
	}
	binary, verdict := buildWith(t, plant(t, chosen)), regexp.MustCompile(`seed \d+ broke "(\w+)" after [^:]*: [^,\n]*`)
	for _, b := range chosen {
		t.Run(b.name, func(t *testing.T) {
			run := exec.CommandContext(t.Context(), binary, "-test.run", "^TestSimulation$", "-test.timeout", "10m", "-seed", fmt.Sprint(*firstSeed), "-missions", "50000")
			run.Env = append(os.Environ(), "PLANTED_BUG="+b.name)
			output, _ := run.CombinedOutput() // It is to fail.
			if found := verdict.FindSubmatch(output); found == nil || !slices.Contains(strings.Fields(b.breaks), string(found[1])) {
				t.Errorf("it did not break %q:\n%.3000s", b.breaks, output)
			} else {
				t.Logf("%s", found[0])
			}
		})
	}
}
