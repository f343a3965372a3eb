package config

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// Metrics say where Prometheus may scrape the daemon.
type Metrics struct {
	Listen Address `toml:"listen"`
}

// Address is a host and a port, or empty for none. It is a struct so that the decoder always calls UnmarshalText.
type Address struct{ HostPort string }

// UnmarshalText takes "PORT" or ":PORT", which are on loopback, or "IP:PORT".
func (a *Address) UnmarshalText(text []byte) error {
	const loopback = "127.0.0.1"
	given := strings.TrimSpace(string(text))
	if given == "" {
		*a = Address{}
		return nil
	}
	host, port, err := net.SplitHostPort(given)
	if err != nil {
		host, port = "", given
	}
	if host == "localhost" {
		host = ""
	}
	ip, hostErr := netip.ParseAddr(cmp.Or(host, loopback))
	number, portErr := strconv.ParseUint(port, 10, 16)
	if hostErr != nil || portErr != nil {
		return fmt.Errorf(`metrics.listen must be a port, or an IP address and a port as in "0.0.0.0:9756", not %q`, text)
	}
	a.HostPort = netip.AddrPortFrom(ip, uint16(number)).String()
	return nil
}
