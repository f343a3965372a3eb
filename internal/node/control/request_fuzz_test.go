package control

import (
	"bytes"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/hpc-iotrace/iotrace/internal/options"
)

// FuzzRequest takes bytes as far as the daemon does before it acts: the message, its numbers and its flags.
func FuzzRequest(f *testing.F) {
	for _, seed := range []string{
		"op=step|job=7|step=4294967291|uid=1|gid=1|group=2|group=3|host=n1|cwd=/|flags=terse|defaults=max=1G||",
		"op=run|arg=a=b|arg=|arg=\xff|flags=class=data,meta rank=0-3,8 path=/a,skip='/b c'|defaults=verbose,stdout||",
		`op=run|flags=dir="%j/%4t",name=%N-%t,format=jsonl,slow=10ms,size=4k,errors,last=9,stack=4,paused,report=none||`,
		"op=exit|task=0|status=256|callback=exit:12||rest", "op=end|", "op||", "|", "=||",
	} {
		f.Add([]byte(strings.ReplaceAll(seed, "|", "\x00")))
	}
	f.Fuzz(func(t *testing.T, wire []byte) {
		m, err := Read(bytes.NewReader(wire))
		if slowly, slowErr := Read(iotest.OneByteReader(bytes.NewReader(wire))); !reflect.DeepEqual(m, slowly) || (err == nil) != (slowErr == nil) {
			t.Fatalf("at once: %q, %v; byte by byte: %q, %v", m, err, slowly, slowErr)
		}
		if err != nil {
			checkRefusal(t, err)
			return
		}
		if again := sentAndRead(t, m); !reflect.DeepEqual(again, m) {
			t.Fatalf("%q arrives as %q", m, again)
		}
		for _, key := range []string{"job", "step", "uid", "task", "status"} {
			if n, err := m.Number(key); err != nil {
				checkRefusal(t, err)
			} else if n>>32 != 0 {
				t.Fatalf("%s is %d", key, n)
			}
		}
		flags, err := options.Parse(m.Get("defaults"), m.Get("flags"))
		if err != nil {
			checkRefusal(t, err)
		} else if again, err := options.Parse(flags.String()); err != nil || again.String() != flags.String() {
			t.Fatalf("the flags %q read back as %q, %v", flags, again, err)
		}
	})
}

// checkRefusal wants the cause to reach the client as one plain line, whatever it quotes.
func checkRefusal(t *testing.T, cause error) {
	t.Helper()
	got := sentAndRead(t, Refusal(cause)).Err()
	if got == nil || got.Error() != cause.Error() || strings.ContainsAny(got.Error(), "\r\x1b") {
		t.Fatalf("the refusal %q arrives as %q", cause, got)
	}
}

func sentAndRead(t *testing.T, m Message) Message {
	t.Helper()
	var wire bytes.Buffer
	if err := Write(&wire, m); err != nil {
		t.Fatal(err)
	}
	got, err := Read(&wire)
	if err != nil {
		t.Fatal(err)
	}
	return got
}
