package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"veind/internal/access"
	"veind/internal/protocol/fetch"
	"veind/internal/sys/disk"
	"veind/internal/sys/mqtt"
	"veind/internal/sys/tomlfile"
)

// Settings are the manager's to edit. Paths are relative to the folder.
type Settings struct {
	Site           string   `toml:"site" comment:"The site's name. It is in every topic and signature, so it cannot change."`
	Brokers        []string `toml:"brokers" comment:"The MQTT broker, or the nodes of one cluster. Bundles copy this."`
	RunBroker      bool     `toml:"run_broker" comment:"Have 'veinctl fleet serve' run that broker, with TLS under the site's own authority."`
	CAFile         string   `toml:"ca_file" comment:"The broker's certificate authority, if the system's do not cover it. Bundles copy this."`
	AllowPlaintext bool     `toml:"allow_plaintext" comment:"Permit tcp:// to another machine. Bundles copy this."`
	Username       string   `toml:"username" comment:"The manager's login at the broker, if not the one made for it."`
	PasswordFile   string   `toml:"password_file"`
	CertFile       string   `toml:"cert_file" comment:"The manager's client certificate, if the broker asks for one."`
	KeyFile        string   `toml:"key_file"`
	URL            string   `toml:"url" comment:"Where doors find the files of the public folder."`
	ServerCAFile   string   `toml:"server_ca_file" comment:"That server's certificate authority, if the system's do not cover it."`
	Upload         []string `toml:"upload" comment:"A program and its arguments, run in the public folder whenever that changes, such as\n['aws', 's3', 'sync', '--delete', '--cache-control', 'no-store', '.', 's3://example/veind']"`
	Console        string   `toml:"console" comment:"Where 'veinctl fleet serve' answers for the console and the API."`
}

func (f *Folder) check() error {
	if err := access.CheckName(f.Site); err != nil {
		return fmt.Errorf("site: %w", err)
	}
	server, err := url.Parse(f.URL)
	switch {
	case err != nil || server.Hostname() == "" || server.Scheme != "http" && server.Scheme != "https":
		return fmt.Errorf("url %q is not an address such as https://files.example.com/veind", f.URL)
	case server.User != nil:
		return errors.New("url must hold no login, since every client of the broker can read it; the files are encrypted")
	case f.RunBroker && (len(f.Brokers) != 1 || !strings.HasPrefix(f.Brokers[0], "tls://")):
		return errors.New("run_broker needs one broker, such as tls://veind.example.com:8883")
	case f.RunBroker:
		return mqtt.Options{Brokers: f.Brokers}.Check()
	}
	return f.BrokerOptions(Keys{}).Check()
}

func (f *Folder) loadSettings() error {
	text, err := os.ReadFile(f.Path(SettingsFile))
	if err != nil {
		return err
	}
	return tomlfile.Decode(text, &f.Settings)
}

func (f *Folder) saveSettings() error {
	text, err := toml.Marshal(f.Settings)
	if err != nil {
		return err
	}
	return disk.Replace(disk.Folder(f.dir), SettingsFile, disk.Bytes(text))
}

// Resolve returns the path that a setting stands for.
func (f *Folder) Resolve(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return f.Path(path)
}

// BrokerOptions says how the manager logs in to the broker.
func (f *Folder) BrokerOptions(keys Keys) mqtt.Options {
	options := mqtt.Options{
		Brokers:        f.Brokers,
		AllowPlaintext: f.AllowPlaintext,
		Username:       cmp.Or(f.Username, managerLogin(f.Site)),
		Password:       keys.BrokerPassword,
		PasswordFile:   f.Resolve(f.PasswordFile),
		CAFile:         f.Resolve(f.CAFile),
		CertFile:       f.Resolve(f.CertFile),
		KeyFile:        f.Resolve(f.KeyFile),
	}
	if f.RunBroker { // the doors' name for this computer may not lead back to it
		host, port := ListenAddress(f.Brokers[0])
		options.Brokers = []string{"tls://" + net.JoinHostPort(cmp.Or(host, loopback), port)}
		options.CAFile = f.Path(BrokerFolder, AuthorityFile)
	}
	return options
}

// FileURL returns where doors find a file of the public folder.
func (f *Folder) FileURL(name string) string {
	address, _ := url.JoinPath(f.URL, name) // check has parsed it
	return address
}

// Fetch asks the file server for a file of the public folder.
func (f *Folder) Fetch(ctx context.Context, name, query string) (*fetch.Transfer, error) {
	const stallLimit = 15 * time.Second
	client, err := fetch.NewClient(f.Resolve(f.ServerCAFile), stallLimit)
	if err != nil {
		return nil, err
	}
	return client.Get(ctx, f.FileURL(name)+query, 0)
}

// RunUpload runs the upload program, if there is one.
func (f *Folder) RunUpload(ctx context.Context) error {
	if len(f.Upload) == 0 {
		return nil
	}
	unlock, err := f.Lock("upload") // or an earlier upload could finish after a later one
	if err != nil {
		return err
	}
	defer unlock()
	upload := exec.CommandContext(ctx, f.Upload[0], f.Upload[1:]...)
	upload.Dir = f.Public()
	if output, err := upload.CombinedOutput(); err != nil {
		return fmt.Errorf("upload with %s: %w\n%s", f.Upload[0], err, strings.TrimSpace(string(output)))
	}
	return nil
}
