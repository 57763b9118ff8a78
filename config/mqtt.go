package config

import (
	"net"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// MQTT is the connection to the broker.
type MQTT struct {
	Broker         string   `toml:"broker"`
	Brokers        []string `toml:"brokers"`
	AllowPlaintext bool     `toml:"allow_plaintext"`
	Username       string   `toml:"username"`
	PasswordFile   string   `toml:"password_file"`
	CAFile         string   `toml:"ca_file"`
	CertFile       string   `toml:"cert_file"`
	KeyFile        string   `toml:"key_file"`
}

// Enabled reports whether there is a broker. Without one the door stands alone.
func (m MQTT) Enabled() bool { return m.Broker != "" }

func (m MQTT) check(r *report) {
	if !m.Enabled() {
		r.require(reflect.ValueOf(m).IsZero(), "mqtt.broker", "is required beside the other mqtt keys")
		return
	}
	r.require(m.PasswordFile == "" || m.Username != "", "mqtt.password_file", "needs mqtt.username")
	r.require(m.CertFile == "" || m.KeyFile != "", "mqtt.cert_file", "needs mqtt.key_file")
	r.require(m.KeyFile == "" || m.CertFile != "", "mqtt.key_file", "needs mqtt.cert_file")

	m.checkAddress(r, "mqtt.broker", m.Broker)
	for _, address := range m.Brokers {
		m.checkAddress(r, "mqtt.brokers", address)
	}
}

func (m MQTT) checkAddress(r *report, key, address string) {
	broker, err := url.Parse(address)
	if err != nil || broker.Hostname() == "" {
		r.require(false, key, `must be an address such as "tls://broker.example.com:8883"`)
		return
	}
	plain := slices.Contains([]string{"tcp", "mqtt"}, broker.Scheme)
	oneOf(r, key, broker.Scheme, "tls", "ssl", "mqtts", "tcp", "mqtt")
	r.require(broker.User == nil, key, "must not hold a login; use mqtt.username and mqtt.password_file")
	r.require(broker.Port() == "" || validPort(broker.Port()), key, "%s is no port", broker.Port())
	r.require(!plain || m.AllowPlaintext || loopback(broker.Hostname()), key,
		"%s:// is not encrypted; use tls://, or ask for it with allow_plaintext = true", broker.Scheme)
	r.require(!plain || m.CAFile == "" && m.CertFile == "", key, "%s:// would ignore the certificates; use tls://", broker.Scheme)
}

func loopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func validPort(port string) bool {
	n, err := strconv.ParseUint(port, 10, 16)
	return err == nil && n > 0
}

// HomeAssistant is the door's place in Home Assistant.
type HomeAssistant struct {
	Discovery   bool   `toml:"discovery"`
	Prefix      string `toml:"prefix"`
	AllowUnlock bool   `toml:"allow_unlock"`
}

func defaultHomeAssistant() HomeAssistant {
	return HomeAssistant{Discovery: true, Prefix: "homeassistant"}
}

func (h HomeAssistant) check(r *report, broker MQTT) {
	r.require(!h.AllowUnlock || h.Discovery && broker.Enabled(), "home_assistant.allow_unlock", "needs mqtt.broker, and discovery = true")
	r.require(h.Prefix != "", "home_assistant.prefix", "must not be empty")
	checkTopic(r, "home_assistant.prefix", h.Prefix)
}
