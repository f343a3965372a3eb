// Package tracelog reads and writes iotrace's logs.
//
// A log holds one task: a [Header], its events, [Total] rows that stay exact when events were filtered or dropped, and
// a [Footer]. [Open] reads one log, whether it is binary, text or jsonl. [Merge] reads many in order of time, and [Tail]
// follows one while it is written.
//
// A log that is still growing, was cut or is damaged yields all that is intact, and [Reader.Damage] says what is not.
// What the tracer itself could not record is in the footer's [Losses] and blind spots.
//
// [Writer] writes a binary log. A program that needs to schedule compression and output itself uses [Chunk] and the Append
// functions instead. docs/format.md specifies the bytes.
package tracelog
