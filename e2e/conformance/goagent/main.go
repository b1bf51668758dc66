// Goagent is the conformance agent of pkg/worker. ../README.md describes the scripts that it interprets.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/houston/houston/pkg/worker"
)

var folder, name = os.Getenv("CONFORMANCE_DIR"), os.Getenv("CONFORMANCE_NAME")

func main() {
	w := worker.New(os.Getenv("CONFORMANCE_POOL"), func(ctx context.Context, turn *worker.Turn) (any, error) {
		var script []operation
		if err := json.Unmarshal([]byte(turn.Input), &script); err != nil {
			return nil, err
		}
		return interpreter{turn}.run(ctx, script)
	})
	capacity, badCapacity := strconv.Atoi(os.Getenv("CONFORMANCE_CAPACITY"))
	drain, badDrain := time.ParseDuration(os.Getenv("CONFORMANCE_DRAIN") + "s")
	w.Name, w.Capacity, w.DrainTimeout = name, capacity, drain
	if err := errors.Join(badCapacity, badDrain); err != nil {
		log.Fatal(err)
	}
	if err := w.Run(); err != nil {
		log.Fatal(err)
	}
}

// ScriptError is what the operation fail returns.
type ScriptError struct{ Message string }

func (e ScriptError) Error() string { return e.Message }

func note(ctx context.Context, text string) error {
	step := worker.CurrentStep(ctx)
	file, err := os.OpenFile(filepath.Join(folder, "notes"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	return json.NewEncoder(file).Encode(map[string]any{"name": text, "worker": name, "key": step.Key, "attempt": step.Attempt})
}

func gate(ctx context.Context, name string) error {
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if _, err := os.Stat(filepath.Join(folder, name)); err == nil {
			return nil
		}
	}
	return ctx.Err()
}

func noteStable(ctx context.Context, turn *worker.Turn) error {
	now, noTime := turn.Now(ctx)
	id, noID := turn.UUID(ctx)
	number, noNumber := turn.Random(ctx)
	if err := errors.Join(noTime, noID, noNumber); err != nil {
		return err
	}
	return note(ctx, fmt.Sprint(now, " ", id, " ", number))
}

func caught(value any, err error) any {
	if err == nil {
		return value
	}
	class := "Error"
	if failure, ok := errors.AsType[*worker.Failure](err); ok {
		class = failure.Type
	} else if errors.As(err, new(ScriptError)) {
		class = "ScriptError"
	}
	return map[string]string{"error": class, "message": err.Error()}
}
