//go:build linux

package security

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// contentOf returns a log's bytes, decompressed if it is binary.
func contentOf(t *testing.T, path, format string) string {
	t.Helper()
	file, err := os.Open(path)
	harness.Check(t, err)
	defer file.Close()
	var in io.Reader = file
	if format == "binary" {
		frames, err := zstd.NewReader(file)
		harness.Check(t, err)
		defer frames.Close()
		in = frames
	}
	content, err := io.ReadAll(in)
	harness.Check(t, err)
	return string(content)
}

var longNumber = regexp.MustCompile(`\b(0x)?[fF]{2}[0-9a-fA-F]{14}\b|-?\b[0-9]{9,20}\b`)

// kernelAddresses finds numbers, in hexadecimal or decimal with or without a sign, in the kernel's part of the address
// space. It leaves out the very top, where small negative numbers are.
func kernelAddresses(text string) (found []string) {
	for _, word := range longNumber.FindAllString(text, -1) {
		n, err := strconv.ParseUint(word, 10, 64)
		if signed, signedErr := strconv.ParseInt(word, 10, 64); signedErr == nil {
			n = uint64(signed)
		} else if err != nil {
			n, _ = strconv.ParseUint(strings.TrimPrefix(word, "0x"), 16, 64)
		}
		if 0xff00_0000_0000_0000 <= n && n < 0xffff_ffff_ff00_0000 {
			found = append(found, word)
		}
	}
	return found
}

func TestLogsHoldNoContentsEnvironmentOrKernelAddresses(t *testing.T) {
	equal(t, "addresses in a sample", len(kernelAddresses("0xffffffff81000000 ffff888003a1c000 18446612682131161088 -131391578390528 -1")), 4)
	const contents, value = "contents-of-a-file", "value-of-a-variable"
	const script = `read line <in; echo "$line $SECRET" >out; cat in | cat >>out; cp in copy; env >/dev/null
		"$0" read-by uring big 2 4096 + read-by aio big 2 4096 + map-read big 0 8192 + socket 9 + stat in + probe absent 2`
	for _, format := range []string{"binary", "text", "jsonl"} {
		dir := dirOf(t, alice)
		harness.Check(t, os.WriteFile(dir+"/in", []byte(contents+"\n"), 0o644))
		harness.Check(t, os.WriteFile(dir+"/big", []byte(strings.Repeat(contents, 1000)), 0o644))
		cmd, logs := harness.Shared(t).Prepare(t, dir, "verbose,class=all,stack=32,format="+format, "sh", "-ec", script, harness.Workload(t))
		harness.Check(t, os.Chown(string(logs), alice, alice))
		// A rank that is no number must not be copied either.
		cmd.Env = append([]string{"SECRET=" + value, "PMI_RANK=" + value, "OMPI_COMM_WORLD_RANK=" + value}, cmd.Env...)
		harness.Start(t, as(alice, cmd)).Succeed(t)

		content := contentOf(t, logs.Only(t), format)
		texts := []string{content, logs.Read(t, "cat", "--format", "jsonl").Stdout}
		if format == "binary" {
			// Numbers are packed there, and cat may not print every field.
			var decoded strings.Builder
			fields, log := json.NewEncoder(&decoded), harness.OpenLog(t, logs.Only(t))
			harness.Check(t, fields.Encode([]any{log.Header(), log.Footer(), logs.Totals(t)}))
			logs.Scan(t, func(e *tracelog.Event) { harness.Check(t, fields.Encode(e)) })
			texts = append(texts, decoded.String())
		}
		if !strings.Contains(content, "absent") || !strings.Contains(content, "libc.so") || !strings.Contains(texts[1], `"stack"`) {
			t.Errorf("the %s log lacks the paths or the stacks", format)
		}
		for _, text := range texts {
			equal(t, format+": contents, value", []bool{strings.Contains(text, contents), strings.Contains(text, value)}, []bool{false, false})
			equal(t, format+": kernel addresses", kernelAddresses(text), nil)
		}
	}
}

func setuidCopy(t *testing.T, program string) string {
	t.Helper()
	path := harness.TempDir(t) + "/privileged"
	harness.Start(t, exec.Command("install", "-m", "4755", program, path)).Succeed(t)
	return path
}

func TestSetuidProgramRevealsNoStacks(t *testing.T) {
	dir, vault := dirOf(t, alice), harness.TempDir(t)
	cmd, logs := harness.Shared(t).Prepare(t, dir, "verbose,stack=8", "sh", "-ec",
		`"$0" write "$VAULT/a" 3 77 + child write "$VAULT/b" 1 77; "$1" write public 2 55`, setuidCopy(t, harness.Workload(t)), harness.Workload(t))
	harness.Check(t, os.Chown(string(logs), alice, alice))
	cmd.Env = append(cmd.Env, "VAULT="+vault)
	harness.Start(t, as(alice, cmd)).Succeed(t)

	writes := map[string]int{}
	logs.Scan(t, func(e *tracelog.Event) {
		if e.Op == tracelog.OpWrite {
			writes[fmt.Sprint(e.Bytes, " bytes, stack ", e.Stack != nil)]++
		}
	})
	equal(t, "writes", writes, map[string]int{"77 bytes, stack false": 4, "55 bytes, stack true": 2})
}

// The caller of run is not traced itself, so it gains its rights unseen.
func TestCallerThatBecomesSetuidRevealsNoPaths(t *testing.T) {
	dir, vault := dirOf(t, alice), harness.TempDir(t)
	c := startClient(t, harness.Shared(t), alice)
	granted(t, c.ask(run(dir, "flags=verbose,stack=8,name=t,dir=.")...))
	c.ask("exec", setuidCopy(t, harness.Workload(t)), "child", "write", vault+"/unlisted", "1", "77")
	c.Succeed(t)
	harness.Await(t, "the end of the log", func() bool {
		log, err := tracelog.Open(dir + "/0/t.iot")
		if err != nil {
			return false
		}
		defer log.Close()
		return log.Footer() != nil
	})
	harness.AwaitFile(t, vault+"/unlisted")
	equal(t, "the name is in the log", strings.Contains(contentOf(t, dir+"/0/t.iot", "binary"), "unlisted"), false)
}
