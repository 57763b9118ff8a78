// Package socket is the daemon's end of the control socket. It takes calls
// from the socket, and hands each to its verb's handler with the caller's name.
package socket

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"syscall"
	"time"

	"veind/internal/protocol/control"
)

const (
	// maxRequest is the longest request line, in bytes: twice the largest rules file.
	maxRequest = 64 << 20
	// stallWait is how long a caller may hold up a call by not reading or sending.
	stallWait = time.Minute
)

// Server holds the verbs of one daemon.
type Server struct {
	mux *http.ServeMux
}

// New returns a server to which verbs are added with Handle.
func New() *Server { return &Server{mux: http.NewServeMux()} }

type callerKey struct{}

// Serve answers calls on a listener from unixsock.Listen until ctx ends. It
// then closes the listener, ends every call and waits for the handlers.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	var conns sync.WaitGroup
	defer conns.Wait()
	web := &http.Server{
		Handler:           s.mux,
		ReadHeaderTimeout: stallWait,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, callerKey{}, conn)
		},
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				conns.Add(1)
			case http.StateClosed:
				conns.Done()
			}
		},
	}
	web.SetKeepAlivesEnabled(false)
	defer web.Close()
	defer context.AfterFunc(ctx, func() { web.Close() })()
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Handle adds a verb. An error that is no *control.Error has the code Failed,
// or Busy if it is syscall.EBUSY.
func Handle[Q, A any](s *Server, verb control.Verb[Q, A], handler func(*Call, Q) (A, error)) {
	s.mux.HandleFunc("POST "+control.Prefix+string(verb), func(w http.ResponseWriter, r *http.Request) {
		call := &Call{ctx: r.Context(), w: w, response: http.NewResponseController(w)}
		var request Q
		if err := call.begin(r, &request); err != nil {
			call.end(nil, err)
			return
		}
		call.end(handler(call, request))
	})
}

func (c *Call) begin(r *http.Request, request any) (err error) {
	c.w.Header().Set("Content-Type", "application/x-ndjson")
	if err := errors.Join(c.response.EnableFullDuplex(), c.response.Flush()); err != nil {
		return err
	}
	if c.User, err = peerName(r.Context().Value(callerKey{}).(net.Conn)); err != nil {
		return control.Errorf(control.Refused, "cannot tell who is calling: %v", err)
	}
	decoder := json.NewDecoder(io.LimitReader(r.Body, maxRequest))
	if err := decoder.Decode(request); err != nil {
		return control.Errorf(control.Invalid, "unreadable request: %v", err)
	}
	rest := bufio.NewReader(io.MultiReader(decoder.Buffered(), r.Body))
	_, _ = rest.ReadSlice('\n') // a request with no upload may lack the line's end
	// Only once the body is at its end does net/http watch for a dropped connection.
	_, _ = rest.Peek(1)
	c.Upload = rest
	return nil
}

func (c *Call) end(answer any, err error) {
	var frame control.Frame
	if err == nil {
		frame.Answer, err = json.Marshal(answer)
	}
	if err != nil {
		frame.Error = &control.Error{Code: control.Failed, Message: err.Error()}
		if coded, ok := errors.AsType[*control.Error](err); ok {
			frame.Error.Code = coded.Code
		} else if errors.Is(err, syscall.EBUSY) {
			frame.Error.Code = control.Busy
		}
	}
	_ = c.send(frame, nil) // the caller has gone
}
