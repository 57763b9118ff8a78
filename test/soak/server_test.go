//go:build long

package soak

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"veind/internal/testkit/brokertest"
	"veind/internal/testkit/doortest"
)

// server is 'veinctl fleet serve' for a door's fleet, and a manager's client of its API.
type server struct {
	t       *testing.T
	door    *doortest.Door
	watch   *watch
	token   string
	api     string
	process *os.Process
	exited  <-chan struct{}
	log     []string // to be read once it has exited
}

func newServer(t *testing.T, door *doortest.Door) *server {
	token := door.Ctl("fleet", "token", "add", "soak", "--role", "manager")
	s := &server{t: t, door: door, watch: newWatch(t, "server"), token: strings.TrimSpace(token)}
	s.start()
	t.Cleanup(func() {
		if s.kill(); t.Failed() {
			t.Logf("the server's log ends:\n%s", strings.Join(s.log[max(len(s.log)-20, 0):], "\n"))
		}
	})
	return s
}

func (s *server) start() {
	ready := make(chan []byte, 1)
	serve := s.door.Command("veinctl", "fleet", "serve", "--json")
	serve.Env = append(serve.Env, s.watch.env()...)
	serve.Stdout = doortest.Lines(func(line []byte) { ready <- line })
	serve.Stderr = doortest.Lines(func(line []byte) { s.log = append(s.log, string(line)) })
	s.exited = s.door.Spawn(serve, func() { close(ready) })
	s.process = serve.Process
	var addresses struct{ Console string }
	must(s.t, json.Unmarshal(<-ready, &addresses))
	s.api = addresses.Console + "/api/v1"
}

func (s *server) kill() {
	_ = s.process.Kill() // it may have ended already
	<-s.exited
}

// open makes a request such as "GET /doors", which must succeed, and returns the answer as it comes.
func (s *server) open(request, body string) io.ReadCloser {
	s.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(s.t.Context(), method, s.api+path, strings.NewReader(body))
	must(s.t, err)
	r.Header.Set("Authorization", "Bearer "+s.token)
	r.Close = true // an idle connection would count as the server's
	answer, err := http.DefaultClient.Do(r)
	must(s.t, err)
	if answer.StatusCode != http.StatusOK && answer.StatusCode != http.StatusCreated {
		defer answer.Body.Close()
		text, _ := io.ReadAll(answer.Body) // it only explains the status
		s.t.Fatalf("%s: %s: %s", request, answer.Status, text)
	}
	return answer.Body
}

func (s *server) call(request, body string) string {
	s.t.Helper()
	answer := s.open(request, body)
	defer answer.Close()
	text, err := io.ReadAll(answer)
	must(s.t, err)
	return string(text)
}

// await asks until the answer matches a regular expression.
func (s *server) await(request, pattern string) {
	s.t.Helper()
	want, deadline := regexp.MustCompile(pattern), time.Now().Add(brokertest.Patience)
	for answer := s.call(request, ""); !want.MatchString(answer); answer = s.call(request, "") {
		if time.Now().After(deadline) {
			s.t.Fatalf("%s never gave %s, but %s", request, pattern, answer)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// awaitDoor waits until the door has proved that it enforces what the fleet means it to.
func (s *server) awaitDoor() {
	s.t.Helper()
	s.await("GET /doors/"+s.door.Config.Door, `"health":"ok","findings"`) // its own state has a health too
}

// browse reads what an operator's pages do, while other clients follow streams and hang up.
func (s *server) browse() {
	const clients = 5
	var reading sync.WaitGroup
	defer reading.Wait()
	for range clients {
		for _, path := range []string{"/events/stream", "/changes"} {
			stream := s.open("GET "+path, "")
			defer stream.Close()
			reading.Go(func() { _, _ = io.Copy(io.Discard, stream) }) // it ends by being closed
		}
		for _, path := range []string{"/doors", "/people", "/events?limit=100", "/audit", "/muster", "/models"} {
			s.call("GET "+path, "")
		}
	}
}

// enrol has the door take a person's hand, and calls show at each prompt for a shot.
func (s *server) enrol(person string, show func(shot int)) {
	stream := s.open("POST /people/"+person+"/enrol", `{"door":"`+s.door.Config.Door+`","hand":"right","consent":true}`)
	defer stream.Close()
	shots := 0
	for lines := bufio.NewScanner(stream); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), `data: {"text":"[`) {
			show(shots)
			shots++
		}
	}
	s.await("GET /people/"+person, `"hands":\["right"\]`)
}
