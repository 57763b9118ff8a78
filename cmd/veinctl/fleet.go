package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os/user"
	"strings"

	"github.com/alecthomas/kong"

	"veind/internal/cli"
	"veind/internal/control"
	"veind/internal/fleet"
	"veind/internal/fleet/fileserver"
	"veind/internal/fleet/library"
	"veind/internal/fleet/link"
	"veind/internal/fleet/rollout"
	"veind/internal/release"
	"veind/internal/wire"
)

type fleetCmd struct {
	Dir string `env:"VEIND_FLEET" default:"fleet" placeholder:"FOLDER" help:"The fleet's folder (default: fleet)."`

	Init      fleetInitCmd      `cmd:"" group:"Set up" help:"Make a fleet, with new keys."`
	Door      fleetDoorCmd      `cmd:"" group:"Set up" help:"Add, regroup and remove doors."`
	Serve     fleetServeCmd     `cmd:"" group:"Set up" help:"Serve the releases, if you have no file server."`
	Rotate    fleetRotateCmd    `cmd:"" group:"Set up" help:"Replace the signing and encryption keys."`
	Republish fleetRepublishCmd `cmd:"" group:"Set up" help:"Send the revocations and the announcement again."`

	Release  fleetReleaseCmd  `cmd:"" group:"Releases" help:"Pack the model, the roster and the rules."`
	Push     fleetPushCmd     `cmd:"" group:"Releases" help:"Announce a release, and watch it arrive."`
	Rollback fleetRollbackCmd `cmd:"" group:"Releases" help:"Release an earlier model, with today's roster and rules."`
	Releases fleetReleasesCmd `cmd:"" group:"Releases" help:"List the releases that are kept."`

	Enrol     fleetEnrolCmd     `cmd:"" group:"People" help:"Enrol a hand at a door, from here."`
	Collect   fleetCollectCmd   `cmd:"" group:"People" help:"Gather the hands enrolled at doors, for the next release."`
	Revoke    fleetRevokeCmd    `cmd:"" group:"People" help:"Shut people out of every door, at once."`
	Reinstate fleetReinstateCmd `cmd:"" group:"People" help:"Undo a revocation."`
	Erase     fleetEraseCmd     `cmd:"" group:"People" help:"Revoke people, and delete their templates everywhere."`

	Status   fleetStatusCmd   `cmd:"" group:"Operate" help:"List each door's release, health and last contact."`
	Events   fleetEventsCmd   `cmd:"" group:"Operate" help:"Follow, archive or export the doors' events."`
	Unlock   fleetUnlockCmd   `cmd:"" group:"Operate" help:"Unlock doors."`
	Lock     fleetLockCmd     `cmd:"" group:"Operate" help:"Lock doors now."`
	Lockdown fleetLockdownCmd `cmd:"" group:"Operate" help:"Have doors refuse everyone, or end that."`
}

func (*fleetCmd) Help() string {
	return `A verb that waits for doors exits with 0 when all have confirmed, 3 when some could not be reached, and 4 when one refused.

Example:
  veinctl fleet release --roster people.csv --push`
}

// AfterApply lets a verb's Run method take the *fleet.Fleet.
func (c *fleetCmd) AfterApply(k *kong.Context) error {
	return k.BindSingletonProvider(func() (*fleet.Fleet, error) { return fleet.Open(c.Dir) })
}

// connect opens a link, with the exit status for a broker that is not there.
func connect(ctx context.Context, f *fleet.Fleet, o link.Options) (*link.Link, error) {
	l, err := link.Open(ctx, f, o)
	return l, explainBroker(err, "")
}

func explainBroker(err error, consequence string) error {
	if !errors.Is(err, link.ErrNoBroker) {
		return err
	}
	return control.Errorf(control.Unreachable, "%v\nIs it running, with the fleet's acl and passwords files? %s", err, consequence)
}

// manager names the user who gives a command, for the doors' journals.
func manager() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return "unknown"
}

// listSome joins the first few of many names.
func listSome(names []string) string {
	const few = 20
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
}

// publicChanged takes a change of the public folder to the file server, or says that it must go there.
func publicChanged(ctx context.Context, f *fleet.Fleet) error {
	if len(f.Upload) == 0 {
		cli.Warnf("The releases in %s were packed again: upload them, unless the server reads that folder.", f.Public())
	}
	return f.RunUpload(ctx)
}

type fleetInitCmd struct {
	Site           string   `arg:"" help:"The site's name, as in each door's config."`
	Broker         []string `required:"" placeholder:"URL" help:"The MQTT broker; repeat it for each node of a cluster."`
	URL            string   `required:"" help:"Where doors will find the files of the public folder."`
	CAFile         string   `name:"ca-file" type:"existingfile" placeholder:"FILE" help:"The broker's certificate authority, if the system's do not cover it."`
	AllowPlaintext bool     `help:"Permit tcp:// to another machine."`
}

func (fleetInitCmd) Help() string {
	return `The folder holds the secret keys: keep it private, and back it up. Its fleet.toml has further settings.

Example:
  veinctl fleet init hq --broker tls://broker.example.com:8883 --url https://files.example.com/veind`
}

func (c fleetInitCmd) Run(a *app, parent *fleetCmd) error {
	f, err := fleet.Init(parent.Dir, fleet.Settings{Site: c.Site, Brokers: c.Broker, URL: c.URL, CAFile: c.CAFile, AllowPlaintext: c.AllowPlaintext})
	if err != nil {
		return err
	}
	return a.say(map[string]string{"site": f.Site, "dir": parent.Dir},
		"Made the fleet of %s in %s. Next: veinctl fleet door add NAME", f.Site, parent.Dir)
}

type fleetServeCmd struct {
	Listen string `placeholder:"ADDRESS" help:"Where to listen (default: the port of the fleet's url)."`
	Cert   string `and:"tls" type:"existingfile" placeholder:"FILE" help:"A certificate, to serve HTTPS."`
	Key    string `and:"tls" type:"existingfile" placeholder:"FILE" help:"Its private key."`
}

func (fleetServeCmd) Help() string {
	return `It runs until Ctrl-C. The files are signed and encrypted, so plain HTTP gives no template away.

Example:
  veinctl fleet serve --listen :8080`
}

func (c fleetServeCmd) Run(ctx context.Context, a *app, f *fleet.Fleet) error {
	listener, err := net.Listen("tcp", cmp.Or(c.Listen, addressOf(f.URL)))
	if err != nil {
		return fmt.Errorf("%w: choose another address with --listen", err)
	}
	defer listener.Close()
	if c.Cert != "" {
		pair, err := tls.LoadX509KeyPair(c.Cert, c.Key)
		if err != nil {
			return err
		}
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{pair}})
	} else if c.Listen == "" && strings.HasPrefix(f.URL, "https:") {
		return control.Errorf(control.Invalid, "doors ask for %s: give --cert and --key, or --listen behind a proxy", f.URL)
	}
	address := listener.Addr().String()
	if err := a.say(map[string]string{"listen": address}, "Serving %s on %s.", f.Public(), address); err != nil {
		return err
	}
	return fileserver.Serve(ctx, listener, f.Public())
}

// addressOf returns where to listen for a URL: on loopback alone if it names that.
func addressOf(address string) string {
	u, _ := url.Parse(address) // fleet.Open has checked it
	host := u.Hostname()
	if host != "localhost" && !net.ParseIP(host).IsLoopback() {
		host = ""
	}
	return net.JoinHostPort(host, cmp.Or(u.Port(), u.Scheme))
}

type fleetRepublishCmd struct{}

func (fleetRepublishCmd) Help() string {
	return `Use it when the broker was down or has lost what it retained, and after editing fleet.toml or an .extra file. Doors retry a release that they refused.

Example:
  veinctl fleet republish`
}

func (fleetRepublishCmd) Run(ctx context.Context, a *app, f *fleet.Fleet) error {
	_, err := f.Update(func(s *fleet.State) error {
		for i, offer := range s.Announcement.Offers {
			s.Announcement.Offers[i].URL = f.FileURL(release.FileName(offer.Version))
		}
		s.Renew()
		return nil
	})
	if err != nil {
		return err
	}
	state, err := publish(ctx, f)
	if err != nil {
		return err
	}
	return a.say(map[string]uint64{"revocations": state.Revocations.Version, "announcement": state.Announcement.Serial},
		"Published the revocations and the announcement.")
}

// publish takes the notices to the broker, and then to the file server for doors that poll.
func publish(ctx context.Context, f *fleet.Fleet) (*fleet.State, error) {
	state, err := link.Publish(ctx, f)
	err = explainBroker(err, "The change is saved here, and has not gone out: run 'veinctl fleet republish' when the broker is back.")
	return state, errors.Join(err, f.RunUpload(ctx))
}

type fleetRotateCmd struct {
	waitFlags
}

func (fleetRotateCmd) Help() string {
	return `The old key signs the new one, and each door then trusts the new one alone. Doors that are offline follow when they return. For one door's own keys, use 'door add --replace'.

Example:
  veinctl fleet rotate`
}

func (c fleetRotateCmd) Run(ctx context.Context, a *app, f *fleet.Fleet) error {
	state, err := f.Update(func(s *fleet.State) error {
		s.Renew()
		return s.Keys.Rotate()
	})
	if err != nil {
		return err
	}
	// The doors come first, as the old key may be in other hands.
	_, publishErr := publish(ctx, f)
	err = withLibrary(f, func(l *library.Library) error {
		return errors.Join(l.TidyCollected(), refresh(ctx, f, l, library.Every))
	})
	if err := errors.Join(publishErr, err); err != nil {
		return err
	}
	// Any door that asked for a release meanwhile got one signed with the old key.
	if _, err := f.Update(func(s *fleet.State) error { s.Renew(); return nil }); err != nil {
		return err
	}
	if _, err := publish(ctx, f); err != nil {
		return err
	}
	key := wire.KeyName(state.Keys.Signing.ID())
	return c.confirm(ctx, a, f, rollout.TrustsKey(key), "The key "+key)
}
