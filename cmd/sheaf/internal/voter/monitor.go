package voter

import (
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/sheaf/sheaf/coordinator"
)

// serveMetrics answers /metrics and /healthz until the listener is closed. The answers hold no name or path.
func serveMetrics(listener net.Listener, stats func() coordinator.Stats) {
	registry := prometheus.NewRegistry()
	own := prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { collect(stats(), out) })
	registry.MustRegister(own, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		switch s := stats(); {
		case !s.Healthy:
			http.Error(w, "no leader, or no connection to NATS", http.StatusServiceUnavailable)
		case s.Leading:
			fmt.Fprintln(w, "leader")
		default:
			fmt.Fprintln(w, "follower")
		}
	})
	server := http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute}
	_ = server.Serve(listener) // it ends only with the listener
}

func collect(s coordinator.Stats, out chan<- prometheus.Metric) {
	describe := func(name, help string) *prometheus.Desc { return prometheus.NewDesc("sheaf_"+name, help, nil, nil) }
	gauge := func(name string, value float64, help string) {
		out <- prometheus.MustNewConstMetric(describe(name, help), prometheus.GaugeValue, value)
	}
	counter := func(name string, value uint64, help string) {
		out <- prometheus.MustNewConstMetric(describe(name+"_total", help), prometheus.CounterValue, float64(value))
	}
	gauge("healthy", oneIf(s.Healthy), "1 if this voter knows a leader and is connected to NATS.")
	gauge("leader", oneIf(s.Leading), "1 if this voter leads.")
	gauge("voters", float64(s.Voters), "Members of the cluster.")
	gauge("raft_term", float64(s.Term), "The current raft term.")
	gauge("raft_applied_index", float64(s.Applied), "The last entry of the log that has taken effect here.")
	gauge("jobs", float64(s.Jobs), "Jobs that have not ended.")
	gauge("ranks", float64(s.Ranks), "Ranks of those jobs.")
	counter("jobs_finished", s.JobsFinished, "Jobs that ended well under this voter.")
	counter("jobs_failed", s.JobsFailed, "Jobs that failed under this voter.")
	counter("steps_committed", s.Steps, "Steps that this voter committed.")
	counter("steps_refused", s.StepsRefused, "Steps that this voter refused.")
	counter("committed_bytes", s.Bytes, "Bytes that ranks wrote in the committed steps.")
	counter("ranks_lost", s.RanksLost, "Ranks that this voter took for dead.")
	out <- prometheus.MustNewConstSummary(describe("commit_seconds", "Time from a step's last fragment to its answer."),
		s.Steps+s.StepsRefused, s.CommitTime.Seconds(), nil)
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
