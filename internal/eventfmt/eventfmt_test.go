package eventfmt_test

import (
	"encoding/csv"
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

var (
	header  = &tracelog.Header{Job: "42", Step: "0", Task: 3, Host: "n1"}
	start   = time.Date(2026, 1, 2, 3, 4, 5, 60, time.UTC).UnixNano()
	formats = []eventfmt.Format{eventfmt.Text, eventfmt.JSONL, eventfmt.CSV}
)

func render(format eventfmt.Format, e tracelog.Event) string {
	layout := eventfmt.NewLayout(format, header)
	return string(layout.Formatter(header).Append([]byte(layout.Heading()), &e))
}

func read() tracelog.Event {
	e := tracelog.NewEvent(tracelog.OpRead, start)
	e.Duration, e.PID, e.TID, e.Call = 1500, 7, 8, tracelog.CallPread64
	e.Offset, e.Size, e.Bytes = 0, 4096, 1000
	e.File = &tracelog.File{Path: "/s/in", Mount: "/s", FSType: "ext4", ID: tracelog.FileID{Device: 8<<20 | 1, Inode: 12, Generation: 5}}
	return e
}

func TestLines(t *testing.T) {
	for format, want := range map[eventfmt.Format]string{
		eventfmt.Text: "" +
			"TIME                           LABEL        STEP     PID OP        CALL           SECONDS      OFFSET      SIZE    RESULT PATH\n" +
			"2026-01-02T03:04:05.000000060Z iotrace-3@n1 42.0       7 read      pread64    0.000001500           0      4096      1000 /s/in tid=8\n",
		eventfmt.JSONL: `{"time":"2026-01-02T03:04:05.000000060Z","dur_ns":1500,"label":"iotrace-3@n1","job":"42","step":"0",` +
			`"task":3,"host":"n1","pid":7,"tid":8,"op":"read","call":"pread64","path":"/s/in","offset":0,"size":4096,` +
			`"bytes":1000,"mount":"/s","fstype":"ext4","file_id":"8:1:12:5"}` + "\n",
		eventfmt.CSV: "time,dur_ns,label,job,step,task,host,pid,tid,op,call,path,path2,offset,size,bytes,errno," +
			"rank,mount,fstype,file_id,offset2,storage_bytes,details\n" +
			"2026-01-02T03:04:05.000000060Z,1500,iotrace-3@n1,42,0,3,n1,7,8,read,pread64,/s/in,,0,4096,1000,,,/s,ext4,8:1:12:5,,,\n",
	} {
		if diff := cmp.Diff(want, render(format, read())); diff != "" {
			t.Error(diff)
		}
	}
}

func TestDetails(t *testing.T) {
	with := func(op tracelog.Op, arg int64, text string) tracelog.Event {
		e := tracelog.NewEvent(op, start)
		e.Arg, e.Text = arg, text
		return e
	}
	failed, flagged := with(tracelog.OpStat, tracelog.None, ""), with(tracelog.OpRename, 0, "")
	failed.Errno, failed.Rank = 2, 0
	flagged.Flags = tracelog.InFlight
	flagged.File, flagged.File2 = &tracelog.File{Flags: tracelog.PathLost}, &tracelog.File{Path: "/.../b", Flags: tracelog.PathCut}
	for _, c := range []struct {
		event      tracelog.Event
		json, text string
	}{
		{with(tracelog.OpOpen, 0, ""), `"open_flags":"O_RDONLY"`, "ok - open_flags=O_RDONLY"},
		{with(tracelog.OpOpen, 0x80241, ""), `"open_flags":"O_WRONLY|O_CREAT|O_TRUNC|O_CLOEXEC"`, "=O_WRONLY|O_CREAT|O_TRUNC|O_CLOEXEC"},
		{with(tracelog.OpOpen, 0x40511002, ""), `"open_flags":"O_RDWR|O_SYNC|O_TMPFILE|0x40000000"`, "=O_RDWR|O_SYNC|O_TMPFILE|0x40000000"},
		{with(tracelog.OpSeek, 2, ""), `"whence":"SEEK_END"`, "whence=SEEK_END"},
		{with(tracelog.OpSeek, 9, ""), `"arg":9`, "arg=9"},
		{with(tracelog.OpAccess, 5, ""), `"mode":"R_OK|X_OK"`, "mode=R_OK|X_OK"},
		{with(tracelog.OpFork, 99, ""), `"child_pid":99`, "child_pid=99"},
		{with(tracelog.OpExit, 0, ""), `"exit_code":0`, "exit_code=0"},
		{with(tracelog.OpExit, 3<<8, ""), `"exit_code":3`, "exit_code=3"},
		{with(tracelog.OpExit, 0x8b, ""), `"signal":"SIGSEGV","core_dumped":true`, "signal=SIGSEGV core_dumped"},
		{with(tracelog.OpLost, 17, ""), `"count":17`, "- - count=17"},
		{with(tracelog.OpNotice, tracelog.None, "a b"), `"text":"a b"`, `text="a b"`},
		{with(tracelog.OpExec, tracelog.None, "sh\x00\x00a b"), `"argv":["sh","","a b"]`, `argv=[sh "" "a b"]`},
		{with(tracelog.OpExec, tracelog.None, "\xff"), `"argv":["\ufffd"],"argv_base64":["/w=="]`, `argv=["\xff"]`},
		{failed, `"errno":"ENOENT","rank":0`, "ENOENT - rank=0"},
		{flagged, `"path2":"/.../b","in_flight":true,"path_lost":true,"path2_cut":true`, "? - -> /.../b in_flight path_lost path2_cut"},
	} {
		want := `"op":"` + c.event.Op.String() + `",` + c.json + "}\n"
		if got := render(eventfmt.JSONL, c.event); !strings.HasSuffix(got, want) {
			t.Errorf("got %swant it to end %s", got, want)
		}
		if got := render(eventfmt.Text, c.event); !strings.HasSuffix(got, c.text+"\n") {
			t.Errorf("got %swant it to end %s", got, c.text)
		}
	}
}

func TestArgumentsOfMappingsLocksAndAdvice(t *testing.T) {
	for _, c := range []struct {
		op   tracelog.Op
		call tracelog.Call
		arg  int64
		want string
	}{
		{tracelog.OpMmap, tracelog.CallMmap, 0x103, "prot=PROT_READ|PROT_WRITE map_flags=MAP_SHARED"},
		{tracelog.OpMmap, tracelog.CallMmap2, 0x200, "prot=PROT_NONE map_flags=MAP_PRIVATE"},
		{tracelog.OpMmap, tracelog.CallMmap, 0x314, "prot=PROT_EXEC|0x10 map_flags=MAP_SHARED_VALIDATE"},
		{tracelog.OpFault, tracelog.CallPageFault, 1, "access=write fault=minor"},
		{tracelog.OpFault, tracelog.CallPageFault, 2, "access=read fault=major"},
		{tracelog.OpFault, tracelog.CallFaultAround, tracelog.None, ""},
		{tracelog.OpChmod, tracelog.CallChmod, 0o100644, "mode=0644"},
		{tracelog.OpChmod, tracelog.CallFchmod, 0o4755, "mode=04755"},
		{tracelog.OpChmod, tracelog.CallFchmod, 0o40, "mode=0040"},
		{tracelog.OpChmod, tracelog.CallFchmod, 0, "mode=0000"},
		{tracelog.OpLock, tracelog.CallFlock, 6, "lock=LOCK_EX|LOCK_NB"},
		{tracelog.OpLock, tracelog.CallFcntl, 6, "command=F_SETLK lock=F_RDLCK"},
		{tracelog.OpLock, tracelog.CallFcntl, 38 | 1<<16, "command=F_OFD_SETLKW lock=F_WRLCK"},
		{tracelog.OpLock, tracelog.CallFcntl, 5 | 17<<16, "command=F_GETLK lock=0x11"},
		{tracelog.OpAdvise, tracelog.CallFadvise64, 0, "advice=POSIX_FADV_NORMAL"},
		{tracelog.OpAdvise, tracelog.CallFadvise64, 4, "advice=POSIX_FADV_DONTNEED"},
		{tracelog.OpSync, tracelog.CallMsync, 6, "sync_flags=MS_SYNC|MS_INVALIDATE"},
		{tracelog.OpSync, tracelog.CallSyncFileRange, 6, "sync_flags=SYNC_FILE_RANGE_WRITE|SYNC_FILE_RANGE_WAIT_AFTER"},
		{tracelog.OpSync, tracelog.CallSyncFileRange, 0, ""},
		{tracelog.OpIoctl, tracelog.CallIoctl, 0x4008669b, "request=LL_IOC_LOV_GETSTRIPE"},
		{tracelog.OpIoctl, tracelog.CallIoctl, 0xc0086915, "request=IOC_MDC_GETFILESTRIPE"},
		{tracelog.OpIoctl, tracelog.CallIoctl, 0x1234, "request=0x1234"},
		{tracelog.OpOpen, tracelog.CallOpenat, 0o20501, "open_flags=O_WRONLY|O_LOV_DELAY_CREATE|O_CREAT"},
	} {
		e := tracelog.NewEvent(c.op, start)
		e.Call, e.Arg = c.call, c.arg
		if _, got, _ := strings.Cut(render(eventfmt.Text, e), " ok -"); strings.TrimSpace(got) != c.want {
			t.Errorf("%v with %#x: got %q, want %q", c.call, c.arg, got, c.want)
		}
		var members string
		for word := range strings.FieldsSeq(c.want) {
			members += `,"` + strings.Replace(word, "=", `":"`, 1) + `"`
		}
		if got, want := render(eventfmt.JSONL, e), `"call":"`+c.call.String()+`"`+members+"}\n"; !strings.HasSuffix(got, want) {
			t.Errorf("got %swant it to end %s", got, want)
		}
	}
}

// unquoted applies the documented rule: a value that starts with a quote is a Go string literal.
func unquoted(t *testing.T, s string) string {
	if !strings.HasPrefix(s, `"`) {
		return s
	}
	plain, err := strconv.Unquote(s)
	if err != nil {
		t.Fatalf("%s: %v", s, err)
	}
	return plain
}

func FuzzNamesAreRecoverable(f *testing.F) {
	for _, name := range []string{
		"/a\nb\r", "/\x1b[2J\u009b\x7f", "/\xff\xc3", "=cmd()", "+1", "-1", "@a", "\t=1", " =1", `"q"`, `/a,b "c";\n`,
		"</script>", "/é日本😀\ufffd", "/\u202e\u2028", "/" + strings.Repeat("d/", 2000),
	} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if name == "" {
			return
		}
		e := read()
		e.TID, e.File = e.PID, &tracelog.File{Path: name}
		for _, format := range formats {
			line := strings.TrimPrefix(render(format, e), eventfmt.NewLayout(format, header).Heading())
			if !utf8.ValidString(line) || strings.IndexFunc(line, unicode.IsControl) != len(line)-1 {
				t.Fatalf("not one plain line: %q", line)
			}
		}

		lines := strings.Split(render(eventfmt.Text, e), "\n")
		if got := unquoted(t, lines[1][strings.Index(lines[0], "PATH"):]); got != name {
			t.Errorf("text gives %q", got)
		}

		var object struct {
			Path  string
			Exact []byte `json:"path_base64"`
		}
		err := json.Unmarshal([]byte(render(eventfmt.JSONL, e)), &object)
		if valid := utf8.ValidString(name); err != nil || valid && (object.Path != name || object.Exact != nil) || !valid && string(object.Exact) != name {
			t.Errorf("jsonl gives %q, %v", object, err)
		}

		rows, err := csv.NewReader(strings.NewReader(render(eventfmt.CSV, e))).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		if cell := rows[1][11]; unquoted(t, cell) != name || strings.ContainsAny(cell[:1], "=+-@ ") {
			t.Errorf("csv gives %q", cell)
		}
	})
}

func TestAppendDoesNotAllocate(t *testing.T) {
	e, line := read(), make([]byte, 0, 1024)
	for _, format := range formats {
		formatter := eventfmt.NewLayout(format, header).Formatter(header)
		if n := testing.AllocsPerRun(10, func() { formatter.Append(line, &e) }); n != 0 {
			t.Errorf("format %d allocates %v times an event", format, n)
		}
	}
}

func BenchmarkAppend(b *testing.B) {
	for _, name := range []string{"text", "jsonl", "csv"} {
		b.Run(name, func(b *testing.B) {
			format, _ := eventfmt.ParseFormat(name)
			formatter := eventfmt.NewLayout(format, header).Formatter(header)
			e, line := read(), []byte(nil)
			for b.Loop() {
				line = formatter.Append(line[:0], &e)
			}
		})
	}
}
