package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/control"
)

const (
	requestPatience = 5 * time.Second
	signOfLife      = time.Second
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
			return nil, fmt.Errorf("%s exists and is no socket", path)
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

// Serve answers requests until ctx ends, and then closes the listener.
func (d *Daemon) Serve(ctx context.Context, listener *net.UnixListener) {
	if err := raisePriority(); err != nil {
		d.logger.Warn("running at ordinary priority; a full node may lose events", "error", err)
	}
	d.logProbes()
	d.logger.Info("ready", "socket", listener.Addr().String())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		conn, err := listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			// Such as a lack of descriptors, which passes.
			d.logger.Error("accepting a client", "error", err)
			time.Sleep(100 * time.Millisecond)
			continue
		}
		clients.Go(func() {
			defer conn.Close()
			if err := d.answer(conn); err != nil {
				d.logger.Debug("answering a client", "error", err)
			}
		})
	}
}

func (d *Daemon) answer(conn *net.UnixConn) error {
	peer, err := peerOf(conn)
	if err != nil {
		return err
	}
	if err := conn.SetDeadline(time.Now().Add(requestPatience)); err != nil {
		return err
	}
	reader := &descriptorReader{conn: conn}
	defer reader.close()
	request, err := control.Read(reader)
	peer.Descriptors = reader.descriptors
	replies := make(chan control.Message, 1)
	if err != nil {
		replies <- control.Refusal(fmt.Errorf("bad request: %w", err))
	} else {
		go func() { replies <- d.Handle(peer, request) }()
	}
	ticker := time.NewTicker(signOfLife)
	defer ticker.Stop()
	for {
		select {
		case reply := <-replies:
			return errors.Join(conn.SetDeadline(time.Now().Add(requestPatience)), control.Write(conn, reply))
		case <-ticker.C:
			// A client that has left must not stop the work.
			_ = conn.SetDeadline(time.Now().Add(signOfLife))
			_, _ = conn.Write([]byte("wait=\x00"))
		}
	}
}
