package perfetto

import "google.golang.org/protobuf/encoding/protowire"

// Field numbers and values from Perfetto's protos/perfetto/trace, each led by the name of its message.
const (
	tracePacket = 1

	packetTimestamp  = 8
	packetSequence   = 10
	packetEvent      = 11
	packetInterned   = 12
	packetFlags      = 13
	packetTrack      = 60
	flagStateCleared = 1
	flagNeedsState   = 2

	trackUUID    = 1
	trackName    = 2
	trackProcess = 3
	trackParent  = 5

	processPID  = 1
	processName = 6

	eventCategoryID = 3
	eventArgument   = 4
	eventType       = 9
	eventNameID     = 10
	eventTrack      = 11
	typeBegin       = 1
	typeEnd         = 2
	typeInstant     = 3

	argumentNameID = 1
	argumentBool   = 2
	argumentInt    = 4
	argumentItem   = 12
	argumentTextID = 17

	internedCategory     = 1
	internedEventName    = 2
	internedArgumentName = 3
	internedText         = 29
	entryID              = 1
	entryText            = 2
)

// message is an encoded protocol buffer.
type message []byte

func (m message) number(field protowire.Number, n uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), n)
}

func (m message) text(field protowire.Number, s string) message {
	return protowire.AppendString(protowire.AppendTag(m, field, protowire.BytesType), s)
}

func (m message) nested(field protowire.Number, inner message) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), inner)
}
