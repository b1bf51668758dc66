// Package metrics declares every figure that a process reports to Prometheus.
// A label's values come from the code or from the operator's configuration, never from a user.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/houston/houston/pkg/events/eventsv1"
)

// Registry is not the default one, which a program that embeds a service may be using.
var Registry = prometheus.NewRegistry()

// Buckets, in seconds: from one fsync to a write's whole patience, and from a claim to a long turn.
var (
	quick = []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5}
	slow  = []float64{.005, .025, .1, .5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900}
)

// Every process reports these.
var (
	Build = gauge("build_info", "Always 1, labelled with the binary's version.", "version")
	Ready = gauge("ready", "1 if the service would pass /readyz, and otherwise 0.", "component")

	Appends        = histogram("append_duration_seconds", "Time until a write was on disk, retries included.", quick, "stream")
	AppendFailures = fromZero(counter("append_failures_total", "Writes that were not confirmed.", "cause"), "conflict", "unavailable", "unknown")
	TurnsEnded     = fromZero(counter("turns_total", "Turns whose ending this process stored.", "outcome"), "completed", "failed", "canceled")
)

// A gateway reports these of itself.
var (
	Requests       = histogram("request_duration_seconds", "Time to serve a request; for a stream or a wait, to its end.", slow, "route")
	Refusals       = fromZero(counter("refusals_total", "Requests refused, by the HTTP status that REST gives the refusal.", "status"), "429", "500", "502", "503")
	OpenStreams    = gauge("open_streams", "Clients that follow or wait for a mission.").WithLabelValues()
	FeedFrames     = counter("feed_frames_total", "Frames sent to clients of the event feed.").WithLabelValues()
	MemoryWaiters  = gauge("memory_waiters", "Requests that wait for the memory that other large ones hold.").WithLabelValues()
	AttachedBytes  = counter("attached_bytes_total", "Bytes of the attachments of accepted starts and messages.").WithLabelValues()
	StalledClients = counter("stalled_clients_total", "Clients cut off because they stalled while others waited for their memory.").WithLabelValues()
	Wakes          = fromZero(counter("wakes_total", "Suspended turns that this gateway woke.", "cause"), "time", "signal", "steer", "children")
	TimerLag       = histogram("timer_lag_seconds", "How long after its time this gateway stored the firing of a timer.", slow).WithLabelValues()
	Children       = fromZero(counter("children_total", "Children that this gateway started or refused.", "outcome"), "started", "refused")
	Ticks          = fromZero(counter("schedule_ticks_total", "Ticks of schedules that this gateway stored.", "outcome"), "started", "skipped")
	IndexLag       = gauge("index_lag_seconds", "How long the scrape waited for the index to reach the log.")
	DiskFree       = gauge("disk_free_bytes", "Free space on the data folder's disk.")
	DiskSize       = gauge("disk_size_bytes", "Size of the data folder's disk.")
)

// Every gateway reports these of the whole deployment, since they matter most when no runner or
// webhooker is left to.
var (
	QueueDepth      = gauge("queue_depth", "Starts and messages that are queued, over all agents.")
	QueueAge        = gauge("queue_age_seconds", "How long the oldest of them has been queued, or 0.")
	QueuesPaused    = gauge("queues_paused", "Agents that are paused while something is queued for them.")
	TurnsSuspended  = gauge("turns_suspended", "Turns that wait for a time, a signal or children.")
	Budgets         = gauge("budgets", "Budgets of which 80% is spent (warning), or all (exceeded).", "level", "state")
	WorkersUp       = gauge("workers_up", "Workers of all pools whose heartbeats arrive.")
	TimersOverdue   = gauge("timers_overdue_seconds", "How long ago the earliest timer of an agent that is not paused was due, or 0.")
	TurnsWaiting    = gauge("turns_waiting", "Turns that wait for a runner with room.")
	WebhookBacklog  = gauge("webhook_backlog", "Endings and deliveries that wait for a webhooker with room, and those in hand or due for a retry.", "state")
	ErasuresPending = gauge("erasures_pending", "Deletes and removals whose text may still be in NATS's files.")
	StreamBytes     = gauge("stream_bytes", "Size of one replica of a JetStream stream.", "stream")
	ReplicasBehind  = gauge("stream_replicas_behind", "A stream's replicas that are offline or not current.", "stream")
)

// A runner reports these.
var (
	TurnsRunning = gauge("turns_running", "Turns that this runner holds.").WithLabelValues()
	TurnSlots    = gauge("turn_slots", "How many turns this runner may hold.").WithLabelValues()
	TurnWait     = histogram("turn_wait_seconds", "Time from a turn's command to its first claim.", slow).WithLabelValues()
	Takeovers    = counter("takeovers_total", "Turns claimed from a runner that had stopped answering.").WithLabelValues()
	WorkersLost  = counter("workers_lost_total", "Turns taken from a worker that had died or fallen silent.").WithLabelValues()
	WorkerSteps  = fromZero(counter("worker_steps_total", "Steps of workers whose end this runner stored.", "outcome"), "returned", "raised", "unknown")
	ModelCalls   = histogram("model_call_duration_seconds", "Time of one try at a model call.", slow, "provider", "outcome")
	Tokens       = counter("tokens_total", "Tokens of stored replies, by provider or program. Cached ones are part of the input too.", "provider", "kind")
	Cost         = counter("cost_dollars_total", "US dollars that model calls with a price have cost, by provider or program.", "provider")
	ToolCalls    = histogram("tool_call_duration_seconds", "Time of one tool call.", slow, "outcome")
)

// WebhookAttempts is reported by a webhooker.
var WebhookAttempts = fromZero(counter("webhook_attempts_total", "Recorded attempts at a delivery.", "outcome"), "delivered", "retried", "abandoned")

// Outcome is the word for how a turn ended, in labels, spans and the log.
func Outcome(status eventsv1.Status) string {
	switch status {
	case eventsv1.Status_STATUS_COMPLETED:
		return "completed"
	case eventsv1.Status_STATUS_CANCELED:
		return "canceled"
	case eventsv1.Status_STATUS_SUSPENDED:
		return "suspended"
	default:
		return "failed"
	}
}

const namespace = "houston"

func gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	return promauto.With(Registry).NewGaugeVec(prometheus.GaugeOpts{Namespace: namespace, Name: name, Help: help}, labels)
}

func histogram(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
	return promauto.With(Registry).NewHistogramVec(prometheus.HistogramOpts{Namespace: namespace, Name: name, Help: help, Buckets: buckets}, labels)
}

func counter(name, help string, labels ...string) *prometheus.CounterVec {
	return promauto.With(Registry).NewCounterVec(prometheus.CounterOpts{Namespace: namespace, Name: name, Help: help}, labels)
}

// fromZero begins a counter's series, since rate() misses the step with which one first appears.
func fromZero(counter *prometheus.CounterVec, values ...string) *prometheus.CounterVec {
	for _, value := range values {
		counter.WithLabelValues(value)
	}
	return counter
}

// Every gateway reports these of the whole deployment.
var (
	LostMessages = gauge("lost_messages", "Acknowledged messages that a stream is known to have lost, in all.", "stream")
	LastLoss     = gauge("last_loss_timestamp_seconds", "When a stream's latest loss was found, or 0.", "stream")
	StorageRoom  = gauge("storage_room_bytes", "How much more may be stored before new work is refused.")
	StorageLimit = gauge("storage_limit_bytes", "How much one replica of all streams may hold.")
)
