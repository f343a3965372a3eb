// Package metrics serves a node's figures to Prometheus.
package metrics

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/net/netutil"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/internal/version"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// maxConnections keeps scrapers from taking the descriptors that jobs need.
const maxConnections = 32

// Node is what one scrape shows.
type Node struct {
	Jobs            []Job
	Captures, Tasks int
	Losses          tracelog.Losses // since the daemon started
	RingFill        float64
	QueuedBytes     int
}

// Job holds the sums over one job's steps. No two have both the same ID and UID.
type Job struct {
	ID     string
	UID    int
	Mounts collector.Mounts
}

// The label is job_id, since Prometheus gives "job" to every target.
func jobDesc(name, help string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, []string{"job_id", "uid", "mount", "op"}, nil)
}

func nodeDesc(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

var (
	jobBytes      = jobDesc("iotrace_job_bytes_total", "Bytes that a job has read or written.")
	jobOperations = jobDesc("iotrace_job_operations_total", "Operations that a job has finished.")
	jobSeconds    = jobDesc("iotrace_job_io_seconds_total", "Time in a job's finished operations, summed over its threads.")

	lostEvents   = nodeDesc("iotrace_lost_events_total", "Events that did not reach a log. Totals still count them.")
	unattributed = nodeDesc("iotrace_unattributed_operations_total", "Operations that were counted without their file.")
	unobserved   = nodeDesc("iotrace_unobserved_operations_total", "Operations that are missing even from the totals.")
	untraced     = nodeDesc("iotrace_untraced_threads_total", "Threads that were not traced because a limit on traced threads was reached.")
	ringFill     = nodeDesc("iotrace_ring_fill_ratio", "Unread share of the fullest ring. Events are lost from 0.75.")
	queued       = nodeDesc("iotrace_writer_queue_bytes", "Bytes that wait for the log writer that is furthest behind.")
	captures     = nodeDesc("iotrace_captures", "Steps and commands that are being traced.")
	tasks        = nodeDesc("iotrace_tasks", "Tasks that are being traced.")
	build        = nodeDesc("iotrace_build_info", "Always 1.", "version")
)

type source func() (Node, error)

// Describe sends no descriptions, which makes this an unchecked collector: the registry validates each scrape instead.
func (source) Describe(chan<- *prometheus.Desc) {}

func (snapshot source) Collect(out chan<- prometheus.Metric) {
	node, err := snapshot()
	if err != nil {
		out <- prometheus.NewInvalidMetric(captures, err)
		return
	}
	send := func(desc *prometheus.Desc, kind prometheus.ValueType, value float64, labels ...string) {
		metric, err := prometheus.NewConstMetric(desc, kind, value, labels...)
		if err != nil {
			metric = prometheus.NewInvalidMetric(desc, err)
		}
		out <- metric
	}
	const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue
	for _, job := range node.Jobs {
		for mount, sums := range job.Mounts {
			for k, sum := range sums {
				if sum.Calls == 0 {
					continue
				}
				kind := collector.Kind(k)
				labels := []string{label(job.ID), strconv.Itoa(job.UID), label(mount), kind.String()}
				send(jobOperations, counter, float64(sum.Calls), labels...)
				send(jobSeconds, counter, sum.Time.Seconds(), labels...)
				if kind == collector.Reading || kind == collector.Writing {
					send(jobBytes, counter, float64(sum.Bytes), labels...)
				}
			}
		}
	}
	send(lostEvents, counter, float64(node.Losses.Events))
	send(unattributed, counter, float64(node.Losses.Unattributed))
	send(unobserved, counter, float64(node.Losses.Unobserved))
	send(untraced, counter, float64(node.Losses.UntracedThreads))
	send(ringFill, gauge, node.RingFill)
	send(queued, gauge, float64(node.QueuedBytes))
	send(captures, gauge, float64(node.Captures))
	send(tasks, gauge, float64(node.Tasks))
	send(build, gauge, 1, version.String())
}

// label quotes a name that is not valid UTF-8, which would otherwise fail the scrape. Different names stay different.
func label(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	return strconv.Quote(name)
}

// Serve answers at /metrics until stop is called. It calls snapshot for each scrape.
func Serve(address string, snapshot func() (Node, error), logger *slog.Logger) (stop func(), err error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("metrics.listen: %w", err)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(source(snapshot))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{
		OfferedCompressions: []promhttp.Compression{promhttp.Identity, promhttp.Gzip}, MaxRequestsInFlight: 4,
	}))
	server := &http.Server{
		Handler: mux, MaxHeaderBytes: 16 << 10,
		ReadTimeout: 5 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 5 * time.Second,
		ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
	}
	logger.Info("serving metrics", "address", listener.Addr().String())
	go func() {
		if err := server.Serve(netutil.LimitListener(listener, maxConnections)); !errors.Is(err, http.ErrServerClosed) {
			logger.Error("serving metrics", "error", err)
		}
	}()
	return func() { _ = server.Close() }, nil
}
