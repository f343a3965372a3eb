//go:build linux && guest

package guest

import (
	"encoding/binary"
	"io"
	"net"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// serveRPC answers every Sun RPC call at an address with success and the same words. That is all that the kernel needs
// of rpcbind and rpc.mountd, which a guest lacks.
func serveRPC(t *testing.T, network, address string, result ...uint32) {
	t.Helper()
	listener, err := net.Listen(network, address)
	harness.Check(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go answerRPC(conn, result)
		}
	}()
}

func answerRPC(conn net.Conn, result []uint32) {
	defer conn.Close()
	const lastFragment, reply = 1 << 31, 1
	var call struct{ Size, ID uint32 }
	for binary.Read(conn, binary.BigEndian, &call) == nil {
		_, _ = io.CopyN(io.Discard, conn, int64(call.Size&^lastFragment-4))
		// The zeros: accepted, a verifier of no flavour and no length, and success.
		words := append([]uint32{call.ID, reply, 0, 0, 0, 0}, result...)
		_ = binary.Write(conn, binary.BigEndian, append([]uint32{lastFragment | uint32(4*len(words))}, words...))
	}
}
