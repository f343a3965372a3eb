package control

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestValuesKeepTheirBytesAndOrder(t *testing.T) {
	sent := Request("run").Add("arg", "a=b", "", "line\nbreak", "\xff")
	var wire bytes.Buffer
	if err := Write(&wire, sent); err != nil {
		t.Fatal(err)
	}
	got, err := Read(&wire)
	if diff := cmp.Diff(sent, got); err != nil || diff != "" {
		t.Errorf("error %v, difference %s", err, diff)
	}
}

func TestBadMessages(t *testing.T) {
	if _, err := Read(strings.NewReader("op=run\x00")); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a message without an end gave %v", err)
	}
	if _, err := Read(strings.NewReader(strings.Repeat("a=b\x00", MaxMessage))); !errors.Is(err, ErrTooLong) {
		t.Errorf("a long message gave %v", err)
	}
	if _, err := Read(strings.NewReader("op\x00\x00")); err == nil {
		t.Error("a field without a value was accepted")
	}
	if Write(io.Discard, Request("a\x00b")) == nil {
		t.Error("a value with NUL was sent")
	}
}
