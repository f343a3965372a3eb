package collector

import (
	"bytes"
	"testing"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

type gatedOutput struct {
	bytes.Buffer
	full bool
}

func (o *gatedOutput) Put(frame []byte) { o.Write(frame) }

func (o *gatedOutput) Offer(frame []byte) bool {
	if !o.full {
		o.Put(frame)
	}
	return !o.full
}

func TestRefusedChunksBecomeLostEvents(t *testing.T) {
	l := log{beforeChunk: func() {}}
	out, header := new(gatedOutput), new(tracelog.Header)
	l.start(out, header, 1<<30, position{})
	const rounds, each = 6, 100
	for round := range rounds {
		out.full = round == 1 || round == 2 || round == 5
		for i := range each {
			l.add(new(tracelog.NewEvent(tracelog.OpRead, int64(round*each+i)*1000)), 1)
		}
		l.flush()
	}
	l.putTotals(new(totals))
	l.putFooter(header, &tracelog.Footer{Events: l.Events})

	r, err := tracelog.NewReader(bytes.NewReader(out.Bytes()), int64(out.Len()))
	if err != nil {
		t.Fatal(err)
	}
	var reads, lost int64
	for e, err := range r.Events() {
		switch {
		case err != nil:
			t.Fatal(err)
		case e.Op == tracelog.OpLost:
			lost += e.Arg
		default:
			reads++
		}
	}
	if reads != 3*each || lost != 3*each || l.Lost != lost || r.Damage().Any() {
		t.Errorf("%d reads, %d lost in events, %d lost in the footer, damage %v; want %d each and none", reads, lost, l.Lost, r.Damage(), 3*each)
	}
}
