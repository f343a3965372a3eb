//go:build linux

package slurm_test

import "testing"

func TestJobNameCannotMoveTheLog(t *testing.T) {
	t.Parallel()
	s := login(t)
	s.run("srun -J .. --iotrace=dir=logs/%x,name=t true && srun -J ../../x --iotrace=dir=logs/%x,name=%x true")
	s.expectLogs("logs", "__/0/t.iot", ".._.._x/0/.._.._x.iot")
	s.expectFiles("logs")
}
