//go:build chaos

package chaos

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/signal"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/pkg/worker"
)

const (
	poolName    = "scribes"
	workerDrain = 3 * time.Second
	// With tokensVariable set, the test's binary is a worker.
	tokensVariable, nameVariable, deskVariable = "CHAOS_WORKER_TOKENS", "CHAOS_WORKER_NAME", "CHAOS_DESK"

	// A payStep must not run twice. A thinkStep may, and streams text and usage.
	payStep, thinkStep = "pay", "think"
	// Concurrent steps last long enough for a fault to be aimed at them.
	stepLasts, concurrentStepLasts = 100 * time.Millisecond, time.Second
)

// serveAsWorker serves the pool in each token's organization, until SIGTERM.
func serveAsWorker(tokens []string) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	var serving sync.WaitGroup
	for _, token := range tokens {
		w := worker.New(poolName, followPlan)
		w.Token, w.DrainTimeout, w.HTTP.Transport = token, workerDrain, intentTeller{w.HTTP.Transport.(*http.Transport)}
		serving.Go(func() {
			if err := w.Serve(ctx); err != nil {
				log.Fatal(err)
			}
		})
	}
	log.Print("the worker is ready")
	serving.Wait()
}

// scribe is one call of the agent's function. Its trail has a word for each outcome that it has got.
type scribe struct {
	*worker.Turn
	job   string
	trail []string
}

// followPlan takes an input such as "job-7:think,pay". It says each outcome, outside any step, and answers with them all.
func followPlan(ctx context.Context, turn *worker.Turn) (string, error) {
	job, plan, _ := strings.Cut(turn.Input, ":")
	s, said := &scribe{Turn: turn, job: job}, ""
	for action := range strings.SplitSeq(plan, ",") {
		outcomes, err := s.act(ctx, action)
		if err != nil {
			return "", err
		}
		for _, outcome := range outcomes {
			word := wordOf(outcome)
			if err := errors.Join(s.Text(ctx, "["+word+"]"), s.use(ctx, usageLabel(turn.Input, len(s.trail)))); err != nil {
				return "", err
			}
			s.trail, said = append(s.trail, word), said+"["+word+"]"
		}
	}
	return said, nil
}

var notInWords = regexp.MustCompile(`[^\w-]`)

// wordOf is the same for a value and for its JSON.
func wordOf(outcome string) string { return notInWords.ReplaceAllString(outcome, "") }

func usageLabel(input string, word int) string { return input + "/" + strconv.Itoa(word) }

// use reports one token. The model's name tells it from every other.
func (s *scribe) use(ctx context.Context, label string) error {
	return s.Usage(ctx, worker.Usage{OutputTokens: 1, Model: label})
}

func (s *scribe) act(ctx context.Context, action string) ([]string, error) {
	switch action {
	case payStep, thinkStep:
		return s.steps(ctx, action)
	case "fan":
		return s.steps(ctx, thinkStep, thinkStep, payStep)
	case "stall":
		return nil, worker.Do(ctx, action, s.stall, s.trail, worker.Idempotent())
	case "save":
		return nil, s.Files.Write(ctx, "job.txt", []byte(s.job))
	case "load":
		content, err := s.Files.Read(ctx, "job.txt")
		if err == nil && string(content) != s.job {
			err = fmt.Errorf("the file of %s has %q", s.job, content)
		}
		return nil, err
	case "listen":
		return s.Messages(ctx)
	case "sleep":
		return outcomeOf("null", s.Sleep(ctx, time.Second))
	case "doze":
		return outcomeOf("null", s.Sleep(ctx, time.Hour, worker.Steerable()))
	case "signal":
		return awaitSignal(ctx, 0)
	case "glance":
		return awaitSignal(ctx, time.Second)
	case "approve":
		approved, err := s.Approve(ctx, payStep, nil)
		return outcomeOf(strconv.FormatBool(approved), err)
	case "ask":
		return outcomeOf(s.Ask(ctx, "Which one?"))
	case "child":
		return outcomeOf(s.Delegate(ctx, string(aideAgent), s.job+"-child:think,pay"))
	case "dozer":
		return outcomeOf(s.Delegate(ctx, string(aideAgent), s.job+"-child:pay,doze"))
	}
	return nil, fmt.Errorf("there is no action %q", action)
}

// outcomeOf takes a stored failure for an outcome like any other.
func outcomeOf(value string, err error) ([]string, error) {
	for _, expected := range []*worker.Failure{worker.ErrOutcomeUnknown, worker.ErrSignalTimeout, worker.ErrSteered, worker.ErrDelegateFailed} {
		if errors.Is(err, expected) {
			return []string{expected.Type}, nil
		}
	}
	return []string{value}, err
}

func awaitSignal(ctx context.Context, timeout time.Duration) ([]string, error) {
	payload, err := worker.WaitForSignal[int](ctx, signalName, timeout)
	return outcomeOf(strconv.Itoa(payload), err)
}

// steps runs some at once. Each is given the trail so far.
func (s *scribe) steps(ctx context.Context, names ...string) ([]string, error) {
	return worker.All(ctx, names, func(ctx context.Context, name string) (string, error) {
		d := deed{Input: s.Input, Step: name, Given: s.trail, Concurrent: len(names) > 1}
		if name == thinkStep {
			return worker.Step(ctx, name, s.think, d, worker.Idempotent())
		}
		outcome, err := outcomeOf(worker.Step(ctx, name, pay, d))
		return outcome[0], err
	})
}

func pay(ctx context.Context, d deed) (string, error) {
	value, err := d.report(ctx)
	d.linger(ctx)
	return value, err
}

func (s *scribe) think(ctx context.Context, d deed) (string, error) {
	value, err := d.report(ctx)
	if err != nil {
		return "", err
	}
	pieces := piecesOf(value)
	err = errors.Join(s.Text(ctx, pieces[0]), s.use(ctx, value))
	d.linger(ctx)
	return value, errors.Join(err, s.Text(ctx, pieces[1]))
}

// piecesOf is the text of a thinkStep that gives a value.
func piecesOf(value string) []string { return []string{"(" + value + "a)", "(" + value + "b)"} }

func (s *scribe) stall(ctx context.Context, _ []string) error {
	err := s.Text(ctx, "stalling")
	<-ctx.Done()
	return err
}

func (d deed) linger(ctx context.Context) {
	if d.Concurrent {
		pace.Pause(ctx, concurrentStepLasts)
	} else {
		pace.Pause(ctx, stepLasts)
	}
}

// report is a step's effect. The desk answers with a value that no other run of any step gets.
func (d deed) report(ctx context.Context) (string, error) {
	d.Worker, d.Key = os.Getenv(nameVariable), worker.CurrentStep(ctx).Key
	return tellDesk(deedsPath, harness.JSON(d))
}

func tellDesk(path, body string) (string, error) {
	response, err := http.Post(os.Getenv(deskVariable)+path, "application/json", strings.NewReader(body))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	value, err := io.ReadAll(response.Body)
	return string(value), err
}
