package doortest

import (
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"veind/internal/protocol/wire"
	"veind/internal/sys/mosquitto"
	"veind/internal/testkit/brokertest"
)

// Join makes the door the only one of a new fleet, with a file server. From then
// on Ctl's fleet verbs manage that fleet.
func (d *Door) Join(broker *mosquitto.Broker) {
	d.t.Helper()
	dir := d.t.TempDir()
	files := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(dir, "fleet", "public"))))
	d.t.Cleanup(files.Close)
	d.join(dir, broker, files.URL)
}

// JoinServer is Join for a fleet whose files 'veinctl fleet serve' is to serve.
func (d *Door) JoinServer(broker *mosquitto.Broker) {
	d.t.Helper()
	d.join(d.t.TempDir(), broker, "http://"+FreeAddress(d.t))
}

func (d *Door) join(dir string, broker *mosquitto.Broker, url string) {
	d.t.Helper()
	d.fleet = filepath.Join(dir, "fleet")
	site, door := d.Config.Site, d.Config.Door
	d.Ctl("fleet", "init", site, "--broker", broker.URL(), "--url", url)
	d.Ctl("fleet", "door", "add", door, "--output", dir)
	d.Ctl("join", filepath.Join(dir, "veind."+site+"."+door+".bundle"))
}

// FreeAddress returns a loopback address on which nothing listens.
func FreeAddress(t testing.TB) string {
	t.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer free.Close()
	return free.Addr().String()
}

// RecordUnlock has the fleet unlock the door, and returns the signed command as
// anyone on the broker could have recorded it.
func (d *Door) RecordUnlock(broker *mosquitto.Broker) (command []byte) {
	d.t.Helper()
	const end = "end"
	commands := brokertest.Watch(d.t, broker, d.Topic(wire.LeafCmd))
	d.Ctl("fleet", "unlock", d.Config.Door)
	commands.Send(d.Topic(wire.LeafCmd), end, false)
	for m := commands.Next(); string(m.Payload) != end; m = commands.Next() {
		command = m.Payload // the last, since the first only asks for a nonce
	}
	return command
}
