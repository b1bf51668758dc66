package admin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/backup"
	"github.com/houston/houston/internal/cli/datadir"
	"github.com/houston/houston/internal/cli/natsconn"
	"github.com/houston/houston/internal/cli/output"
	"github.com/houston/houston/internal/ops"
	"github.com/houston/houston/internal/security/seal"
	"github.com/houston/houston/internal/store/layout"
)

type restoreCommand struct {
	File string `arg:"" type:"path" help:"A file that houston backup wrote."`
	streamsFlags
	natsconn.SyncFlags
	Replicas int  `env:"HOUSTON_REPLICAS" placeholder:"N" help:"Copies of each stream (default: 3 on a cluster, else 1)."`
	Check    bool `help:"Only check the file and the secret key."`
}

func (c *restoreCommand) Run(ctx context.Context) error {
	file, err := backup.Open(c.File)
	if err != nil {
		return err
	}
	defer file.Close()
	key, err := c.findKey(file.KeyCheck)
	if err != nil {
		return err
	}
	if err := file.Verify(); err != nil {
		return err
	}
	report := restoreReport{Time: file.Time, Messages: file.Messages(), Partitions: file.Partitions, Failed: []turnStatus{}, Paused: []pausedAgent{}, Schedules: []scheduleStatus{}}
	if !c.Check {
		if err := c.restore(ctx, file, key, &report); err != nil {
			return err
		}
	}
	if c.JSON {
		return output.JSON(report)
	}
	return c.print(report)
}

// findKey looks where `serve` would, but makes no key of its own.
func (c *restoreCommand) findKey(keyCheck string) (*seal.Key, error) {
	source, text := "HOUSTON_SECRET_KEY", os.Getenv("HOUSTON_SECRET_KEY")
	if text == "" {
		stored, err := datadir.Read[datadir.SecretKey](c.Dir(), datadir.Secret)
		if c.outside() || errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("set HOUSTON_SECRET_KEY to the key of the deployment that was backed up; `houston serve` keeps it in its data folder, in %s", datadir.Secret)
		} else if err != nil {
			return nil, err
		}
		source, text = "the key in "+c.Dir().Path(datadir.Secret), stored.All()
	}
	key, err := seal.ParseKey(text)
	if err != nil {
		return nil, err
	}
	if key = key.With(keyCheck); key == nil {
		return nil, fmt.Errorf("%s is not the key of the deployment that was backed up", source)
	}
	return key, nil
}

func (c *restoreCommand) restore(ctx context.Context, file *backup.File, key *seal.Key, report *restoreReport) error {
	return c.withNATS(ctx, "restore", natsconn.StartEmbedded, func(conn *nats.Conn) error {
		target, err := c.begin(ctx, conn, file.Layout(c.Replicas))
		if err != nil {
			return err
		}
		stopped, err := file.Restore(ctx, target, key)
		if err != nil {
			return fmt.Errorf("%w; no service will start until `houston restore` has been run again", err)
		}
		report.Replicas, report.Failed, report.Schedules = target.Layout.Replicas, turnStatuses(stopped.Failed), scheduleStatuses(stopped.Schedules)
		for _, agent := range stopped.Agents {
			report.Paused = append(report.Paused, pausedAgent{queueStatus: queueStatusOf(agent.Queue), Waiting: agent.Missions})
		}
		return c.Dir().PutKeyFirst(ctx, target.Log)
	})
}

func (c *restoreCommand) begin(ctx context.Context, conn *nats.Conn, want layout.Layout) (*backup.Target, error) {
	ctx, cancel := context.WithTimeout(ctx, c.Wait)
	defer cancel()
	place := "the data folder " + c.Data
	if c.outside() {
		place = "this NATS"
		// One that has already started would work on each stream as it appears.
		if running, err := ops.Instances(ctx, conn); err != nil {
			return nil, err
		} else if len(running) > 0 {
			return nil, fmt.Errorf("a houston %s on %s is using this NATS; a restore needs one with no houston services and no houston streams", running[0].Service, running[0].Host)
		}
		if _, err := c.RequireSync(ctx, conn); err != nil {
			return nil, err
		}
		if err := excludeOtherRestores(conn); err != nil {
			return nil, err
		}
	}
	target, err := backup.Begin(ctx, conn, want)
	if errors.Is(err, backup.ErrNotEmpty) {
		err = fmt.Errorf("will not restore to %s: %w; restore before the first `houston serve` or `houston init` there", place, err)
	}
	return target, err
}

// excludeOtherRestores tells a running restore from one that was cut short, whose streams are to be
// deleted. Each listens before it asks, so of two that start together, at least one is answered.
func excludeOtherRestores(conn *nats.Conn) error {
	const subject, answerWithin = "houston.restoring", time.Second
	answers, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return err
	}
	_, err = conn.Subscribe(subject, func(question *nats.Msg) {
		if question.Reply != answers.Subject {
			_ = question.Respond(nil) // It fails only with the connection, and so with this restore.
		}
	})
	if err == nil {
		err = conn.PublishRequest(subject, answers.Subject, nil)
	}
	if err != nil {
		return err
	}
	switch _, err := answers.NextMsg(answerWithin); {
	case err == nil:
		return errors.New("another restore is running on this NATS: let it finish, or stop it")
	case errors.Is(err, nats.ErrTimeout):
		return nil
	default:
		return err
	}
}

type restoreReport struct {
	Time       time.Time        `json:"time"`
	Messages   uint64           `json:"messages"`
	Partitions int              `json:"partitions"`
	Replicas   int              `json:"replicas,omitempty"`
	Failed     []turnStatus     `json:"failedTurns"`
	Paused     []pausedAgent    `json:"pausedQueues"`
	Schedules  []scheduleStatus `json:"pausedSchedules"`
}

type pausedAgent struct {
	queueStatus
	// Waiting counts its missions that have a suspended turn, or an approval that expires.
	Waiting int `json:"waitingMissions"`
}

func (c *restoreCommand) print(report restoreReport) error {
	what := fmt.Sprintf("%d messages, as of %s", report.Messages, report.Time.Format(time.RFC3339))
	if c.Check {
		fmt.Printf("The backup is whole, and the key is the right one: %s.\n", what)
		return nil
	}
	fmt.Printf("Restored %s: replicas %d, partitions %d.\n", what, report.Replicas, report.Partitions)
	fmt.Println("Keys and tokens work as they did then, so revoke again those that were revoked since.")
	fmt.Println("The secret key is also that of then: if it was rotated since, rotate it again.")
	if !c.outside() && os.Getenv("HOUSTON_SECRET_KEY") != "" {
		fmt.Println("Give `houston serve` the same HOUSTON_SECRET_KEY: it was not saved in the data folder.")
	}
	if err := report.printPaused(); err != nil {
		return err
	}
	if len(report.Failed) == 0 {
		return nil
	}
	fmt.Print("\nThese turns had not ended, and have now failed as \"outcome unknown\":\n\n")
	rows := [][]string{{"ORG", "AGENT", "MISSION", "TURN"}}
	for _, turn := range report.Failed {
		rows = append(rows, []string{turn.Org, turn.Agent, turn.Mission, fmt.Sprint(turn.Turn)})
	}
	return output.Table(rows)
}

func (r restoreReport) printPaused() error {
	if len(r.Paused) > 0 {
		fmt.Print("\nThese agents are paused, since what they have queued, and missions that wait, may have gone on after the backup. " +
			"Cancel what should not run again:\n\n")
		rows := [][]string{{"ORG", "AGENT", "QUEUED", "WAITING"}}
		for _, agent := range r.Paused {
			rows = append(rows, []string{agent.Org, agent.Agent, fmt.Sprint(agent.Queued), fmt.Sprint(agent.Waiting)})
		}
		if err := output.Table(rows); err != nil {
			return err
		}
	}
	if len(r.Schedules) > 0 {
		fmt.Print("\nThese schedules are paused. The ticks that fall before they are resumed never run:\n\n")
		if err := printSchedules(r.Schedules); err != nil {
			return err
		}
	}
	if len(r.Paused)+len(r.Schedules) > 0 {
		fmt.Print("\n`houston resume` resumes all that the restore paused. `houston agent resume` and `houston schedule resume` resume one.\n")
	}
	return nil
}
