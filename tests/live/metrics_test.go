//go:build linux

package live

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// announced waits for the loopback address that a server of this test says it has.
func announced(t *testing.T, server *harness.Process, words string) string {
	t.Helper()
	var found []string
	harness.Await(t, words, func() bool {
		found = regexp.MustCompile(words + `" address=(127\.0\.0\.1:[1-9]\d*)`).FindStringSubmatch(server.Stderr())
		return found != nil || server.Ended()
	})
	if found == nil {
		t.Fatalf("%v ended:\n%s", server.Cmd.Args, server.Stderr())
	}
	return found[1]
}

func get(t *testing.T, address, path string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+path, nil)
	harness.Check(t, err)
	response, err := http.DefaultClient.Do(request)
	harness.Check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	harness.Check(t, err)
	return string(body)
}

// sum adds up the series that match a pattern.
func sum(page, pattern string) (total float64) {
	for _, match := range regexp.MustCompile(`(?m)^`+pattern+` (\S+)$`).FindAllStringSubmatch(page, -1) {
		value, _ := strconv.ParseFloat(match[1], 64)
		total += value
	}
	return total
}

func TestMetrics(t *testing.T) {
	tracer := harness.StartDaemon(t, "[metrics]\nlisten = '0'")
	address := announced(t, tracer.Daemon, "serving metrics")
	step := func(id, flags string) job {
		return start(t, tracer, alice, flags, "write unnamed 30 100 + read unnamed 2 50 + say ready + gate", "SLURM_JOB_ID=77", "SLURM_PROCID=0", "SLURM_STEP_ID="+id)
	}
	first, second := step("0", "terse"), step("1", "typical")
	mount := strings.TrimSpace(harness.Start(t, exec.Command("stat", "--format=%m", first.dir)).Succeed(t).Stdout)
	check := func(when string, captures float64) string {
		page := get(t, address, "/metrics")
		labels := fmt.Sprintf(`{job_id="77",mount=%q,op="write",uid="%d"}`, mount, alice)
		if sum(page, "iotrace_job_bytes_total"+labels) != 6000 || sum(page, "iotrace_job_operations_total"+labels) != 60 ||
			sum(page, "iotrace_job_io_seconds_total"+labels) <= 0 || sum(page, `iotrace_job_bytes_total{.*op="read".*}`) != 200 ||
			sum(page, "iotrace_captures") != captures || strings.Contains(page, "unnamed") {
			t.Errorf("%s:\n%s", when, page)
		}
		return page
	}
	lint := exec.Command(harness.Tool(t, "promtool"), "check", "metrics")
	lint.Stdin = strings.NewReader(check("with two steps", 2))
	harness.Start(t, lint).Succeed(t)
	first.release(t)
	first.Succeed(t)
	check("after one has ended", 1)

	dir := harness.TempDir(t)
	config := fmt.Sprintf("scrape_configs: [{job_name: node, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]", address)
	harness.Check(t, os.WriteFile(dir+"/config.yml", []byte(config), 0o600))
	server := announced(t, harness.Start(t, exec.Command(harness.Tool(t, "prometheus"),
		"--config.file="+dir+"/config.yml", "--storage.tsdb.path="+dir+"/data", "--web.listen-address=127.0.0.1:0")), "Listening on")
	harness.Await(t, "Prometheus to have the bytes", func() bool {
		return strings.Contains(get(t, server, "/api/v1/query?query="+url.QueryEscape(`sum(iotrace_job_bytes_total{op="write"})`)), `"6000"`)
	})

	second.release(t)
	second.Succeed(t)
	if page := get(t, address, "/metrics"); strings.Contains(page, "job_id") || !strings.Contains(page, "iotrace_ring_fill_ratio 0") {
		t.Errorf("after the job:\n%s", page)
	}
}

func TestLossesAreAMetric(t *testing.T) {
	tracer := harness.StartDaemon(t, "ring_size = '64KiB'\n[metrics]\nlisten = '0'")
	address := announced(t, tracer.Daemon, "serving metrics")
	j := start(t, tracer, alice, "class=data,dir=logs", "say ready + gate + write out 20000 1 + say done + gate")
	thaw := tracer.Daemon.Freeze(t)
	j.release(t)
	j.AwaitOutput(t, "done")
	thaw()
	during := sum(get(t, address, "/metrics"), "iotrace_lost_events_total")
	j.release(t)
	j.Succeed(t)
	want := float64(20000 - len(harness.Logs(j.dir+"/logs").Events(t).Op("write")))
	if after := sum(get(t, address, "/metrics"), "iotrace_lost_events_total"); want == 0 || during != want || after != want {
		t.Errorf("%v events are missing; the metric was %v during the job, and %v after", want, during, after)
	}
}

func TestNoPortUnlessAskedFor(t *testing.T) {
	for config, want := range map[string]bool{"": false, "[metrics]\nlisten = '0'": true} {
		daemon := harness.StartDaemon(t, config).Daemon
		listeners := harness.Start(t, exec.Command(harness.Tool(t, "ss"), "--listening", "--tcp", "--processes")).Succeed(t).Stdout
		if strings.Contains(listeners, fmt.Sprintf("pid=%d,", daemon.Cmd.Process.Pid)) != want {
			t.Errorf("with the configuration %q, listening is not %v", config, want)
		}
	}
}
