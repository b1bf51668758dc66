package media

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"time"

	"github.com/houston/houston/internal/ops/recent"
	"github.com/houston/houston/services/runner/internal/supervise/supervisor"
)

// The limits of one decoder.
const (
	maxTime   = 20 * time.Second
	maxMemory = 512 << 20
	maxStack  = 32 << 20
)

// A decoder is this binary, started again under decoderName with one of the jobs.
const (
	decoderName = "hst-decoder"
	jobPDF      = "pdf"
	jobShrink   = "shrink"
)

// The exit codes of a decoder at its limits. Go exits with 2 when it crashes.
const (
	exitTime = 3 + iota
	exitMemory
)

// decoders bounds how many run at once, and so the memory of them all.
var decoders = make(chan struct{}, min(runtime.GOMAXPROCS(0), 4))

// A Flaw is why a file cannot be read, as a clause for a model or a person. Any other error is the runner's.
type Flaw string

func (f Flaw) Error() string { return string(f) }

const errDamaged Flaw = "it is damaged"

// decoded is a decoder's answer.
type decoded struct {
	Image    Image
	Document Document
	Flaw     Flaw
}

// answers spares a decoder for each later turn of a conversation, and for each part of a PDF that a model reads.
var answers = recent.New[[sha256.Size]byte, decoded](64 << 20)

// decodeApart returns the answer's flaw as an error. A file has one job, so its hash alone names the answer.
func decodeApart(ctx context.Context, job string, data []byte) (answer decoded, err error) {
	hash := sha256.Sum256(data)
	answer, known := answers.Get(hash)
	if !known {
		if answer, err = runDecoder(ctx, job, data); err != nil {
			return answer, err
		}
		// The floor bounds how many are kept.
		answers.Put(hash, answer, max(len(answer.Image.Data)+len(answer.Document.Text), 64<<10))
	}
	if answer.Flaw != "" {
		return answer, answer.Flaw
	}
	return answer, nil
}

func runDecoder(ctx context.Context, job string, data []byte) (answer decoded, err error) {
	select {
	case decoders <- struct{}{}:
		defer func() { <-decoders }()
	case <-ctx.Done():
		return answer, context.Cause(ctx)
	}
	self, err := supervisor.Executable()
	if err != nil {
		return answer, err
	}
	decoder := exec.CommandContext(ctx, self, job)
	decoder.Args[0], decoder.Env, decoder.Stdin = decoderName, []string{}, bytes.NewReader(data)
	// In a group of its own, it outlasts the Ctrl-C that makes a runner drain.
	decoder.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	output, err := decoder.Output()
	if ctx.Err() != nil {
		return answer, context.Cause(ctx)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return decoded{Flaw: flawOf(exit.ExitCode())}, nil
	} else if ok { // That may not be the file's fault, and so is no answer to keep.
		return answer, Flaw("the process that read it was killed")
	} else if err != nil {
		return answer, fmt.Errorf("start a decoder: %w", err)
	}
	err = gob.NewDecoder(bytes.NewReader(output)).Decode(&answer)
	return answer, err
}

func flawOf(exitCode int) Flaw {
	switch exitCode {
	case exitTime:
		return Flaw(fmt.Sprintf("reading it takes over %v", maxTime))
	case exitMemory:
		return Flaw(fmt.Sprintf("reading it takes over %d MiB of memory", maxMemory>>20))
	}
	return errDamaged
}

func init() {
	if len(os.Args) != 2 || os.Args[0] != decoderName {
		return
	}
	output := os.Stdout
	os.Stdout = os.Stderr // The PDF library prints its complaints.
	debug.SetMaxStack(maxStack)
	debug.SetMemoryLimit(maxMemory / 4 * 3)
	go exitAtLimits()
	var answer decoded
	data, _ := io.ReadAll(os.Stdin) // It fails only if the runner is gone.
	if os.Args[1] == jobPDF {
		answer.Document, answer.Flaw = readPDF(data)
	} else {
		answer.Image, answer.Flaw = shrink(data)
	}
	_ = gob.NewEncoder(output).Encode(answer)
	syscall.Exit(0) // Unlike os.Exit, it skips the race detector's one-second pause.
}

// exitAtLimits runs in the decoder itself, so that the limits hold even if the runner dies.
func exitAtLimits() {
	began, heap := time.Now(), []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for range time.Tick(5 * time.Millisecond) {
		if metrics.Read(heap); heap[0].Value.Uint64() > maxMemory {
			syscall.Exit(exitMemory)
		} else if time.Since(began) > maxTime {
			syscall.Exit(exitTime)
		}
	}
}
