package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/node/control"
	"github.com/hpc-iotrace/iotrace/internal/node/priority"
)

const (
	requestTimeout    = 5 * time.Second
	keepAliveInterval = time.Second
	// A refused connection stays open for a moment, because a client whose write fails does not read the reply.
	refusalLinger                = time.Second
	lingerPerUser, lingerPerNode = 32, 128
)

// Listen makes the socket, for every user. It replaces one that a dead daemon left.
func Listen(path string) (*net.UnixListener, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	if conn, err := net.DialTimeout("unix", path, time.Second); err == nil {
		return nil, errors.Join(fmt.Errorf("another daemon is listening on %s", path), conn.Close())
	}
	if info, err := os.Lstat(path); err == nil {
		if info.Mode().Type() != fs.ModeSocket {
			return nil, fmt.Errorf("%s exists and is not a socket", path)
		}
		if err := os.Remove(path); err != nil {
			return nil, err
		}
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o666); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// Serve answers requests until stop ends and the writers have caught up. It then closes the listener.
func (d *Daemon) Serve(stop context.Context, listener *net.UnixListener) {
	if err := priority.Raise(); err != nil {
		d.logger.Warn("running at ordinary priority; a full node may lose events", "error", err)
	}
	d.logProbes()
	d.logger.Info("ready", "socket", listener.Addr().String())
	var clients sync.WaitGroup
	defer clients.Wait()
	ctx, endServing := context.WithCancel(context.WithoutCancel(stop))
	defer endServing()
	defer context.AfterFunc(stop, func() {
		d.logger.Info("stopping once the logs are up to date")
		d.catchUp()
		endServing()
		_ = listener.Close()
	})()
	served, refused := servedConnections(d.limits.Limits), newConnections(lingerPerUser, lingerPerNode)
	for {
		conn, err := listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			// Errors such as running out of descriptors are temporary.
			d.logger.Error("accepting a client", "error", err)
			time.Sleep(100 * time.Millisecond)
			continue
		}
		peer, err := peerOf(conn)
		if err != nil {
			d.logger.Error("asking who a client is", "error", err)
			_ = conn.Close()
			continue
		}
		if err := served.enter(peer.UID); err != nil {
			turnAway(conn, d.refuse(peer, "", err), peer.UID, refused)
			continue
		}
		clients.Go(func() {
			defer served.leave(peer.UID)
			defer conn.Close()
			if err := d.answer(ctx, conn, peer); err != nil {
				d.logger.Debug("answering a client", "error", err)
			}
		})
	}
}

// turnAway sends a refusal. It never blocks, because the reply fits in a new connection's buffer.
func turnAway(conn *net.UnixConn, reply control.Message, uid int, lingering *connections) {
	_ = control.Write(conn, reply)
	// Close runs in the background, because it also closes any descriptors that the client has sent, and that can block.
	if lingering.enter(uid) != nil {
		go conn.Close()
		return
	}
	time.AfterFunc(refusalLinger, func() {
		_ = conn.Close()
		lingering.leave(uid)
	})
}

// receive reads a request. A client that says nothing does not delay the daemon's end.
func (d *Daemon) receive(ctx context.Context, reader *descriptorReader, uid int) (control.Message, error) {
	if err := reader.conn.SetDeadline(time.Now().Add(requestTimeout)); err != nil {
		return nil, err
	}
	// What was already sent can still be read.
	defer context.AfterFunc(ctx, func() { _ = reader.conn.CloseRead() })()
	if uid == 0 {
		return control.Read(reader)
	}
	request, err := control.ReadAtMost(reader, int(d.limits.MessageSize))
	if errors.Is(err, control.ErrTooLong) {
		err = fmt.Errorf("%w (limits.message_size)", err)
	}
	return request, err
}

func (d *Daemon) answer(ctx context.Context, conn *net.UnixConn, peer Peer) error {
	p := connectedProcess(conn, peer.PID)
	defer p.Close()
	peer.present = p.alive
	reader := &descriptorReader{conn: conn}
	defer reader.close()
	request, err := d.receive(ctx, reader, peer.UID)
	if err != nil {
		writeErr := errors.Join(conn.SetDeadline(time.Now().Add(refusalLinger)),
			control.Write(conn, control.Refusal(fmt.Errorf("bad request: %w", err))))
		_, _ = io.CopyN(io.Discard, conn, control.MaxMessage) // lets the client finish sending
		return writeErr
	}
	peer.Descriptors, peer.waiting = reader.descriptors, func() error { return withSocket(conn, checkWaiting) }
	replies := make(chan control.Message, 1)
	go func() { replies <- d.Handle(peer, request) }()
	ticker := time.NewTicker(keepAliveInterval)
	defer ticker.Stop()
	for {
		select {
		case reply := <-replies:
			return errors.Join(conn.SetDeadline(time.Now().Add(requestTimeout)), control.Write(conn, reply))
		case <-ticker.C:
			// A client that has left must not stop the work.
			_ = conn.SetDeadline(time.Now().Add(keepAliveInterval))
			_, _ = conn.Write([]byte("wait=\x00"))
		}
	}
}
