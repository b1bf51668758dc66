package supervisor

import (
	"errors"
	"io"
	"strconv"
	"syscall"
)

// Order is what a runner asks of a supervisor. It travels on a pipe, so that the command's
// environment does not act on the supervisor.
type Order struct {
	Path  string
	Args  []string
	Env   []string
	Dir   string
	User  *syscall.Credential
	Files map[string]string
	// Own is the command's own folder, which is removed if the command is stopped.
	Own string

	// Method says how to confine the command. With no Path, that is only tried.
	Method Method
	// Turns is the folder that holds Own, and is otherwise hidden like the paths of Hidden.
	Turns string
	// Pinned are the folders above those, deepest first. Watched are the folders of hidden files.
	Hidden, Pinned, Watched []string
}

// Method is a way to confine a command.
type Method int

// The methods.
const (
	Unconfined Method = iota
	// Namespaces covers hidden paths with mounts, and shows the command only its own processes.
	Namespaces
	// Landlock works where namespaces are refused, as in a container.
	Landlock
)

func (m Method) String() string { return [...]string{"nothing", "namespaces", "Landlock"}[m] }

// Report is what a supervisor tells its runner: Started, if it gets so far, and then one other.
type Report struct {
	Kind  int
	Value int
}

// The kinds of report, and the value of each.
const (
	Started       = iota + 1 // The command's pid.
	Exited                   // Its wait status.
	Stopped                  // None: the lifeline closed, or a signal came.
	StartFailed              // An errno.
	FilesFailed              // An errno.
	ConfineFailed            // An errno.
)

// The encoders of the standard library would delay this package's init, so the form is plain:
// a number is ten digits, and a text or a list follows its length.
const numberWidth = 10

type encoder []byte

func (e *encoder) numbers(numbers ...int) {
	for _, number := range numbers {
		digits := strconv.Itoa(number)
		*e = append(*e, "0000000000"[len(digits):]+digits...)
	}
}

func (e *encoder) list(texts ...string) {
	e.numbers(len(texts))
	for _, text := range texts {
		e.text(text)
	}
}

func (e *encoder) text(text string) {
	e.numbers(len(text))
	*e = append(*e, text...)
}

// decoder gives zero values after its first error.
type decoder struct {
	source io.Reader
	err    error
}

func (d *decoder) read(length int) string {
	if d.err != nil {
		return ""
	}
	data := make([]byte, length)
	_, d.err = io.ReadFull(d.source, data)
	return string(data)
}

func (d *decoder) number() int  { return atoi(d.read(numberWidth)) }
func (d *decoder) text() string { return d.read(d.number()) }

func (d *decoder) list() (texts []string) {
	for range d.number() {
		texts = append(texts, d.text())
	}
	return texts
}

// Encode returns the order as a supervisor reads it.
func (o Order) Encode() []byte {
	var e encoder
	e.text(o.Path)
	e.list(o.Args...)
	e.list(o.Env...)
	e.text(o.Dir)
	e.text(o.Own)
	e.numbers(int(o.Method))
	e.text(o.Turns)
	e.list(o.Hidden...)
	e.list(o.Pinned...)
	e.list(o.Watched...)
	e.numbers(len(o.Files))
	for path, content := range o.Files {
		e.text(path)
		e.text(content)
	}
	if o.User == nil {
		e.numbers(0)
		return e
	}
	e.numbers(1, int(o.User.Uid), int(o.User.Gid), len(o.User.Groups))
	for _, group := range o.User.Groups {
		e.numbers(int(group))
	}
	return e
}

func readOrder(source io.Reader) (Order, error) {
	d := decoder{source: source}
	order := Order{
		Path: d.text(), Args: d.list(), Env: d.list(), Dir: d.text(), Own: d.text(), Files: map[string]string{},
		Method: Method(d.number()), Turns: d.text(), Hidden: d.list(), Pinned: d.list(), Watched: d.list(),
	}
	for range d.number() {
		path := d.text()
		order.Files[path] = d.text()
	}
	if d.number() == 1 {
		order.User = &syscall.Credential{Uid: uint32(d.number()), Gid: uint32(d.number())}
		for range d.number() {
			order.User.Groups = append(order.User.Groups, uint32(d.number()))
		}
	}
	return order, d.err
}

func failure(kind int, err error) Report {
	errno := syscall.EIO
	errors.As(err, &errno)
	return Report{Kind: kind, Value: int(errno)}
}

func (r Report) send(runner io.Writer) {
	var e encoder
	e.numbers(r.Kind, r.Value)
	_, _ = runner.Write(e) // A dead runner needs no report.
}

// ReadReport waits for the next report. It returns the zero Report if the supervisor died.
func ReadReport(source io.Reader) Report {
	d := decoder{source: source}
	return Report{Kind: d.number(), Value: d.number()}
}
